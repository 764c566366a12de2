package main

import (
	"errors"
	"fmt"
	"image"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/internal/textfile"
	"github.com/wick/wick/pipeline"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PROMPT...]",
		Short: "Answer one prompt",
		Long: `Answer one prompt, streaming the answer.

The prompt is the arguments, where "-" stands for standard input; without arguments
it is standard input. It becomes the user's turn of a chat, unless --raw is given.
An encoder-decoder, such as T5 or BART, reads it as it is.

Pictures go before the text. With --image, the default model is
` + defaultSeeingModel + ".",
		Example: `  infer run "Why is the sky blue?"
  infer run "Summarise this:" - < notes.txt
  infer run --image cat.jpg "What is in this picture?"
  infer run --raw -n 40 --temperature 0.8 --seed 1 "Once upon a time"
  infer run -m google/flan-t5-small --beams 4 "Translate to German: Good morning."`,
	}
	model := addGeneratorFlags(cmd, addModelFlags(cmd, defaultLanguageModel))
	model.addTemplateFlag(cmd)
	model.addDraftFlag(cmd)
	model.addProjectorFlag(cmd)
	imageNames := addImageFlag(cmd)
	sampling := addSamplingFlags(cmd)
	system := addSystemFlag(cmd)
	schema := addSchemaFlags(cmd)
	raw := cmd.Flags().Bool("raw", false, "continue the prompt as plain text, without the chat template")
	begun := cmd.Flags().String("continue", "", "have the model go on from this `TEXT`, as the start of its answer")
	asJSON := addJSONFlag(cmd)
	reasoning := addReasoningFlags(cmd, asJSON)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *raw && (*system != "" || model.templateFile != "" || *begun != "") {
			return errors.New("--raw uses no chat template, so it cannot go with --system, --chat-template or --continue")
		}
		if *imageNames != nil {
			if *imageNames, args = claimImages(*imageNames, args); !cmd.Flags().Changed("model") {
				model.name = defaultSeeingModel
			}
		}
		prompt, images, err := readQuestion(cmd, args, *imageNames, *raw)
		if err != nil {
			return err
		}
		opts, err := schema()
		if err != nil {
			return err
		}
		thinking, err := reasoning()
		if err != nil {
			return err
		}
		opts = slices.Concat(opts, thinking, sampling())
		if *asJSON {
			opts = append(opts, pipeline.LogProbs(0))
		}
		g, err := model.open(cmd)
		if err != nil {
			return err
		}
		defer g.Close()

		show := func(pieces iter.Seq2[pipeline.Piece, error]) error {
			answer, err := printAnswer(cmd, cmd.OutOrStdout(), pieces, *asJSON)
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s, on %s\n", describeSpeed(answer.Finish), describeDevice(g.Device()))
			}
			return err
		}
		if !*raw {
			messages := append(opening(*system), pipeline.Message{Role: "user", Content: prompt, Images: images})
			if *begun != "" {
				messages = append(messages, pipeline.Message{Role: "assistant", Content: *begun})
				opts = append(opts, pipeline.ContinueFinalMessage(true))
			}
			err := show(g.Chat(cmd.Context(), messages, opts...))
			if !errors.Is(err, pipeline.ErrNoChatTemplate) || *system != "" || *begun != "" || images != nil {
				return err
			}
			if !g.HasEncoder() {
				fmt.Fprintln(cmd.ErrOrStderr(), "This model has no chat template, so it continues the prompt, as with --raw.")
			}
		}
		return show(g.Generate(cmd.Context(), prompt, opts...))
	}
	return cmd
}

func addSystemFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("system", "", "system prompt (default: the chat template's)")
}

// opening returns the messages that come before the user's first.
func opening(system string) []pipeline.Message {
	if system == "" {
		return nil
	}
	return []pipeline.Message{{Role: "system", Content: system}}
}

// readQuestion reads the text and the pictures of the user's turn.
func readQuestion(cmd *cobra.Command, args, imageNames []string, raw bool) (string, []image.Image, error) {
	switch {
	case raw && imageNames != nil:
		return "", nil, errors.New("--raw uses no chat template, so it has no place for --image")
	case slices.Contains(imageNames, "-") && (len(args) == 0 || slices.Contains(args, "-")):
		return "", nil, errors.New("standard input holds the picture, so give the prompt as an argument")
	}
	images, err := readChatImages(cmd, imageNames...)
	if err != nil {
		return "", nil, err
	}
	prompt, err := readPrompt(cmd, args, raw)
	return prompt, images, err
}

func readPrompt(cmd *cobra.Command, args []string, raw bool) (string, error) {
	missing := errors.New(`there is no prompt: give one, as in infer run "Why is the sky blue?", or pipe it in`)
	if len(args) == 0 {
		if isTerminal(cmd.InOrStdin()) {
			return "", missing
		}
		args = []string{"-"}
	}
	parts := make([]string, len(args))
	for i, arg := range args {
		var err error
		if arg != "-" {
			parts[i], err = textfile.ReadVerbatim(strings.NewReader(arg), "the prompt")
		} else if parts[i], err = readText(cmd, arg); !raw {
			parts[i] = strings.TrimRight(parts[i], "\n")
		}
		if err != nil {
			return "", err
		}
	}
	if prompt := strings.Join(parts, " "); prompt != "" {
		return prompt, nil
	}
	return "", missing
}

// printAnswer streams an answer's text to out, or prints it whole as JSON. It returns as much as was generated.
func printAnswer(
	cmd *cobra.Command, out io.Writer, pieces iter.Seq2[pipeline.Piece, error], asJSON bool,
) (pipeline.Answer, error) {
	if !asJSON {
		answer, err := pipeline.Collect(echo(pieces, out, wrapped(cmd.ErrOrStderr())))
		if (err == nil || answer.Text != "") && !strings.HasSuffix(answer.Text, "\n") {
			fmt.Fprintln(out)
		}
		return answer, err
	}
	answer, err := pipeline.Collect(pieces)
	if err != nil {
		return answer, err
	}
	result := struct {
		Text         string                `json:"text"`
		Reasoning    string                `json:"reasoning_content,omitempty"`
		PromptIDs    []int                 `json:"prompt_ids"`
		IDs          []int                 `json:"ids"`
		LogProbs     []float64             `json:"logprobs"`
		FinishReason pipeline.FinishReason `json:"finish_reason"`
	}{Text: answer.Text, Reasoning: answer.Reasoning, PromptIDs: answer.PromptIDs, FinishReason: answer.Reason}
	for _, piece := range answer.Pieces {
		result.IDs, result.LogProbs = append(result.IDs, piece.Token.ID), append(result.LogProbs, piece.Token.LogProb)
	}
	return answer, printJSON(cmd, result)
}

// echo writes the text and the thoughts of each piece as it passes.
func echo(pieces iter.Seq2[pipeline.Piece, error], out, thoughts io.Writer) iter.Seq2[pipeline.Piece, error] {
	return func(yield func(pipeline.Piece, error) bool) {
		thinking := false
		for piece, err := range pieces {
			fmt.Fprint(thoughts, piece.Reasoning)
			thinking = thinking || piece.Reasoning != ""
			if thinking && (piece.Text != "" || piece.Finish != nil || err != nil) {
				fmt.Fprint(thoughts, "\n\n")
				thinking = false
			}
			if err == nil && piece.Text != "" {
				_, err = io.WriteString(out, piece.Text)
			}
			if !yield(piece, err) {
				return
			}
		}
	}
}

func describeSpeed(f pipeline.Finish) string {
	text := fmt.Sprintf("%d prompt tokens in %.2f s", len(f.PromptIDs), f.FirstToken.Seconds())
	if f.CachedTokens > 0 {
		text += fmt.Sprintf(" (%d cached)", f.CachedTokens)
	}
	text += fmt.Sprintf(", %d generated", f.AnswerTokens)
	if f.ReasoningTokens > 0 {
		text += fmt.Sprintf(" (%d of thoughts)", f.ReasoningTokens)
	}
	if decoding := f.Elapsed - f.FirstToken; decoding > 0 {
		text += fmt.Sprintf(" at %.1f tokens/s", float64(f.AnswerTokens-1)/decoding.Seconds())
	}
	if f.Reason == pipeline.FinishLength {
		text += " up to the length limit"
	}
	return text
}
