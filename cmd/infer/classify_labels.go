package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wick/wick/pipeline"
)

const defaultEntailmentModel = "facebook/bart-large-mnli"

// labelFlags are the flags with which classify asks more than a model's own labels for each text.
type labelFlags struct {
	pipeline.Candidates
	pair string
}

func addLabelFlags(cmd *cobra.Command) *labelFlags {
	f := new(labelFlags)
	cmd.Flags().StringSliceVar(&f.Labels, "labels", nil, "choose among labels of your own, parted by commas")
	cmd.Flags().StringVar(&f.Template, "template", "", `the sentence around a label, such as "This text is about {}."`)
	cmd.Flags().BoolVar(&f.Independent, "multi-label", false, "score each of --labels alone, where several may apply")
	cmd.Flags().StringVar(&f.pair, "pair", "", "classify each text together with this second one")
	cmd.MarkFlagsMutuallyExclusive("labels", "pair")
	return f
}

// check also trims the labels.
func (f *labelFlags) check(cmd *cobra.Command) error {
	for i, label := range f.Labels {
		if f.Labels[i] = strings.TrimSpace(label); f.Labels[i] == "" {
			return errors.New("one of --labels is empty")
		}
	}
	switch {
	case len(f.Labels) == 0 && (cmd.Flags().Changed("labels") || f.Template != "" || f.Independent):
		return errors.New("give labels to choose among, as in --labels sport,politics")
	case f.Template != "" && strings.Count(f.Template, "{}") != 1:
		return errors.New("--template must have one {} for the label")
	}
	return nil
}

// needsEntailment reports whether the usual default model would not do.
func (f *labelFlags) needsEntailment(cmd *cobra.Command) bool {
	return len(f.Labels) > 0 || cmd.Flags().Changed("pair")
}

func (f *labelFlags) classify(cmd *cobra.Command, c *pipeline.Classifier, texts []string,
) ([]pipeline.Classification, error) {
	switch {
	case len(f.Labels) > 0:
		return c.ZeroShot(cmd.Context(), texts, f.Candidates)
	case cmd.Flags().Changed("pair"):
		pairs := make([]pipeline.Pair, len(texts))
		for i, text := range texts {
			pairs[i] = pipeline.Pair{First: text, Second: f.pair}
		}
		return c.ClassifyPairs(cmd.Context(), pairs)
	}
	return c.Classify(cmd.Context(), texts)
}
