package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

const chatKeys = "Ctrl-C stops an answer, /system TEXT sets the system prompt,\n" +
	"/image FILE adds a picture to your next message,\n" +
	"/clear forgets the conversation, and Ctrl-D or /exit quits."

var (
	systemCommand = regexp.MustCompile(`^/system(\s|$)`)
	imageCommand  = regexp.MustCompile(`^/image(\s|$)`)

	// anyCommand matches what was meant as a command, such as /help or /set x, and is not for the model.
	anyCommand = regexp.MustCompile(`^/([\w?]+([ \t].*)?)?$`)
)

func newChatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Hold a conversation",
		Long: "Hold a conversation. The arrow keys edit the line and recall earlier ones, and a line\n" +
			"that ends in a backslash goes on. From a pipe, each line is a turn.\n\n" + chatKeys,
		Example: `  infer chat
  infer chat -m HuggingFaceTB/SmolLM2-1.7B-Instruct --system "Answer in French."`,
		Args:        takes(0, 0),
		Annotations: map[string]string{ownSignals: ""},
	}
	model := addGeneratorFlags(cmd, addModelFlags(cmd, defaultLanguageModel))
	model.addTemplateFlag(cmd)
	model.addDraftFlag(cmd)
	model.addProjectorFlag(cmd)
	sampling := addSamplingFlags(cmd)
	system := addSystemFlag(cmd)
	asJSON := addJSONFlag(cmd)
	reasoning := addReasoningFlags(cmd, asJSON)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		opts, err := reasoning()
		if err != nil {
			return err
		}
		g, err := model.open(cmd)
		if err != nil {
			return err
		}
		defer g.Close()
		readLine, interactive := newLineReader(cmd)
		c := conversation{
			cmd: cmd, generator: g, opts: append(opts, sampling()...),
			asJSON: *asJSON, interactive: interactive, system: *system,
		}
		if c.asJSON {
			c.opts = append(c.opts, pipeline.LogProbs(0))
		}
		if interactive {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s on %s\n%s\n", model.name, describeDevice(g.Device()), chatKeys)
		}
		return c.hold(readLine)
	}
	return cmd
}

type conversation struct {
	cmd         *cobra.Command
	generator   *pipeline.Generator
	opts        []pipeline.GenerateOption
	asJSON      bool
	interactive bool

	system string
	turns  []pipeline.Message
	images []image.Image // for the next turn
}

// hold reads and answers turns until the user quits.
func (c *conversation) hold(read lineReader) error {
	for {
		text, err := readTurn(read)
		if errors.Is(err, io.EOF) || strings.TrimSpace(text) == "/exit" {
			return nil
		}
		switch command := strings.TrimSpace(text); {
		case err != nil:
		case imageCommand.MatchString(command):
			err = c.attach(strings.TrimSpace(strings.TrimPrefix(command, "/image")))
		case !c.obey(text):
			err = c.answer(text)
		}
		if err != nil {
			return err
		}
	}
}

// obey carries out a command. It returns false for text that is for the model.
func (c *conversation) obey(text string) bool {
	switch command := strings.TrimSpace(text); {
	case command == "":
	case command == "/clear":
		c.turns, c.images = nil, nil
	case systemCommand.MatchString(command):
		c.system = strings.TrimSpace(strings.TrimPrefix(command, "/system"))
	case c.interactive && anyCommand.MatchString(text):
		c.cmd.PrintErrln(chatKeys + "\nTo send such a line to the model, begin it with a space.")
	default:
		return false
	}
	return true
}

// answer adds the user's turn and the model's. What the model had said before an interrupt stays in the conversation.
func (c *conversation) answer(text string) error {
	ctx, stop := signal.NotifyContext(c.cmd.Context(), os.Interrupt)
	defer stop()
	turns := append(c.turns, pipeline.Message{Role: "user", Content: text, Images: c.images})
	c.images = nil
	pieces := c.generator.Chat(ctx, append(opening(c.system), turns...), c.opts...)
	answer, err := printAnswer(c.cmd, wrapped(c.cmd.OutOrStdout()), pieces, c.asJSON)
	if err == nil || answer.Text != "" {
		c.turns = append(turns, pipeline.Message{Role: "assistant", Content: answer.Text, Reasoning: answer.Reasoning})
	}
	var note string
	switch {
	case !c.interactive:
		return err
	case err == nil:
		note = describeSpeed(answer.Finish)
	case errors.Is(err, context.Canceled):
		note = "stopped"
	case errors.Is(err, pipeline.ErrTooLong) || errors.Is(err, pipeline.ErrCacheBudget):
		note = err.Error() + ", or /clear the conversation"
	case errors.Is(err, pipeline.ErrInvalidInput) && c.system != "": // Some templates refuse a system prompt.
		note = err.Error() + "; /system alone removes the system prompt"
	case slices.ContainsFunc(turns, func(m pipeline.Message) bool { return m.Images != nil }): // One may be damaged.
		note = err.Error()
	default:
		return err
	}
	fmt.Fprintf(c.cmd.ErrOrStderr(), "[%s]\n\n", note)
	return nil
}
