package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newAnswerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "answer --question QUESTION [TEXT...]",
		Short: "Find the answer to a question in a text",
		Long: `Print the part of each text that best answers a question, after its start, end and score.
A low score says that the text may not hold the answer.

` + documentsHelp,
		Example: `  infer answer --question "Where was she born?" "Ada Lovelace was born in London"
  infer answer --question "When is the rent due?" --json --file lease.txt`,
	}
	flags := addDocumentFlags(cmd, "distilbert/distilbert-base-cased-distilled-squad")
	question := cmd.Flags().StringP("question", "q", "", "what to look for (required)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*question) == "" {
			return errors.New("give the question with --question")
		}
		out := newResults(cmd, flags.encoderFlags)
		answer := func(a *pipeline.Answerer, texts []string, first int) error {
			answers, err := a.Answer(cmd.Context(), *question, texts)
			for i, e := range answers {
				e.Start, e.End = e.Start+flags.skipped, e.End+flags.skipped
				out.print(struct {
					Index int `json:"index"`
					pipeline.Excerpt
				}{first + i, e}, "%d\t%d\t%.4f\t%s", e.Start, e.End, e.Score, oneLine(e.Text))
			}
			return err
		}
		return runOnDocuments(cmd, args, flags, pipeline.OpenAnswerer, out, answer)
	}
	return cmd
}
