package main

import (
	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

func newClassifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "classify [TEXT...]",
		Short: "Give texts or pictures labels",
		Long: `Print each text's best label and its score. The default model judges English sentiment.
With --labels or --pair it is ` + defaultEntailmentModel + `, which judges entailment.

` + textsHelp + `

With --image the default model is ` + defaultImageClassifier + `, or with --labels
` + defaultDualEncoder + `.

` + imagesHelp,
		Example: `  infer classify "I loved it" "A waste of two hours"
  infer classify --labels sport,politics,cooking "They won in extra time"
  infer classify --pair "An animal is resting" "The cat sleeps on the sofa"
  infer classify --json --file reviews.txt
  infer classify --image cat.jpg --image holiday/
  infer classify --image cat.jpg --labels "a cat,a dog,a receipt"`,
	}
	flags := addEncoderFlags(cmd, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
	images := addImageFlag(cmd)
	labels := addLabelFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := labels.check(cmd); err != nil {
			return err
		}
		if len(*images) > 0 {
			return classifyImages(cmd, *images, args, flags, labels.Candidates)
		}
		if labels.needsEntailment(cmd) && !cmd.Flags().Changed("model") {
			flags.name = defaultEntailmentModel
		}
		out := newResults(cmd, flags)
		return runEncoder(cmd, args, flags, pipeline.OpenClassifier, out, func(c *pipeline.Classifier, texts []string, first int) error {
			classes, err := labels.classify(cmd, c, texts)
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
