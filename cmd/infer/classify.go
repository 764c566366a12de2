package main

import (
	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newClassifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "classify [TEXT...]",
		Short: "Give texts labels",
		Long:  "Print each text's best label and its score. The default model judges English sentiment.\n\n" + textsHelp,
		Example: `  infer classify "I loved it" "A waste of two hours"
  infer classify --json --file reviews.txt`,
	}
	flags := addEncoderFlags(cmd, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := newResults(cmd, flags)
		return runEncoder(cmd, args, flags, pipeline.OpenClassifier, out, func(c *pipeline.Classifier, texts []string, first int) error {
			classes, err := c.Classify(cmd.Context(), texts)
			for i, class := range classes {
				out.count(class.Length)
				out.print(struct {
					indexedText
					pipeline.Classification
				}{indexedText{first + i, texts[i]}, class}, "%s\t%.4f\t%s", class.Name, class.Score, oneLine(texts[i]))
			}
			return err
		})
	}
	return cmd
}
