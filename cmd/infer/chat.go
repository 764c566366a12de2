package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

const chatKeys = "Ctrl-C stops an answer, /clear forgets the conversation, and Ctrl-D or /exit quits."

// slashWord matches what was meant as a command, such as /help or /quit, and is not for the model.
var slashWord = regexp.MustCompile(`^/[\w?]*$`)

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
	sampling := addSamplingFlags(cmd)
	system := addSystemFlag(cmd)
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		g, err := model.open(cmd)
		if err != nil {
			return err
		}
		defer g.Close()
		c := conversation{cmd: cmd, generator: g, opts: sampling(), asJSON: *asJSON, messages: opening(*system)}
		if c.asJSON {
			c.opts = append(c.opts, pipeline.LogProbs(0))
		}
		readLine, interactive := newLineReader(cmd)
		if interactive {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s on %s\n%s\n", model.name, describeDevice(g.Device()), chatKeys)
		}
		for {
			line, err := readTurn(readLine)
			switch command := strings.TrimSpace(line); {
			case errors.Is(err, io.EOF) || command == "/exit":
				return nil
			case err != nil:
				return err
			case command == "/clear":
				c.messages = opening(*system)
			case interactive && slashWord.MatchString(command):
				cmd.PrintErrln(chatKeys)
			case command != "":
				if err := c.answer(line, interactive); err != nil {
					return err
				}
			}
		}
	}
	return cmd
}

type conversation struct {
	cmd       *cobra.Command
	generator *pipeline.Generator
	opts      []pipeline.GenerateOption
	asJSON    bool
	messages  []pipeline.Message
}

// answer adds the user's turn and the model's. What the model had said before an interrupt stays in the conversation.
func (c *conversation) answer(text string, interactive bool) error {
	ctx, stop := signal.NotifyContext(c.cmd.Context(), os.Interrupt)
	defer stop()
	messages := append(c.messages, pipeline.Message{Role: "user", Content: text})
	answer, err := printAnswer(c.cmd, c.generator.Chat(ctx, messages, c.opts...), c.asJSON)
	if err == nil || answer.Text != "" {
		c.messages = append(messages, pipeline.Message{Role: "assistant", Content: answer.Text})
	}
	var note string
	switch {
	case !interactive:
		return err
	case err == nil:
		note = describeSpeed(answer.Finish)
	case errors.Is(err, context.Canceled):
		note = "stopped"
	case errors.Is(err, pipeline.ErrTooLong) || errors.Is(err, pipeline.ErrCacheBudget):
		note = err.Error() + ", or /clear the conversation"
	default:
		return err
	}
	fmt.Fprintf(c.cmd.ErrOrStderr(), "[%s]\n\n", note)
	return nil
}
