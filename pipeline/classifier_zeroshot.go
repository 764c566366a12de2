package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Candidates are labels of your own, for a model that was never trained on them.
type Candidates struct {
	Labels []string
	// Template makes a sentence of a label, which takes the place of its {}. The default for texts is
	// "This example is {}."
	Template string
	// Independent gives each label a probability of its own, where several may apply. Otherwise they add up to 1.
	Independent bool
}

// hypotheses returns the sentence of each label.
func (c Candidates) hypotheses() (sentences []string, err error) {
	const slot = "{}"
	template := cmp.Or(c.Template, "This example is {}.")
	switch blank := slices.IndexFunc(c.Labels, func(label string) bool { return strings.TrimSpace(label) == "" }); {
	case len(c.Labels) == 0:
		return nil, invalid("there are no labels to choose from")
	case blank >= 0:
		return nil, invalid("the label at index %d is empty", blank)
	case strings.Count(template, slot) != 1:
		return nil, invalid("the template must have one {} for the label, as in %q", "This text is about {}.")
	case len(template) > maxTemplate:
		return nil, invalid("%w: the template has over %d bytes", ErrTooLong, maxTemplate)
	}
	for _, label := range c.Labels {
		sentences = append(sentences, strings.Replace(template, slot, label, 1))
	}
	return sentences, nil
}

const maxTemplate = 4 << 10 // It is copied for each label.

// ZeroShot is [Classifier.Classify] with labels of your own, as in transformers' zero-shot-classification pipeline.
// The model must judge entailment, as facebook/bart-large-mnli does. It reads each text once for each label, and
// scores the label by how far the text entails its sentence.
func (c *Classifier) ZeroShot(ctx context.Context, texts []string, candidates Candidates, opts ...RankOption,
) ([]Classification, error) {
	order, err := newRanking(opts)
	if err != nil {
		return nil, err
	}
	hypotheses, err := candidates.hypotheses()
	if err != nil {
		return nil, err
	}
	entails, contradicts, err := c.verdicts()
	if err != nil {
		return nil, err
	}
	readings, err := c.route.ReadAgainst(ctx, texts, hypotheses)
	if err != nil {
		return nil, err
	}
	results := make([]Classification, 0, len(texts))
	for ofText := range slices.Chunk(readings, len(hypotheses)) {
		var length Length
		var logits, alone []float32
		for _, read := range ofText {
			length = Length{Tokens: length.Tokens + read.Tokens, Dropped: max(length.Dropped, read.Dropped)}
			logits = append(logits, read.Values[entails])
			alone = append(alone, sigmoid(read.Values[entails]-read.Values[contradicts]))
		}
		scores := alone
		if !candidates.Independent && len(logits) > 1 {
			scores = softmax(logits)
		}
		results = append(results, newClassification(candidates.Labels, scores, order, length))
	}
	return results, nil
}

// verdicts finds the label for entailment, and what transformers weighs it against: the first or else the last.
func (c *Classifier) verdicts() (entails, contradicts int, err error) {
	labels := c.reader.Info.Labels
	entails = slices.IndexFunc(labels, func(name string) bool {
		return strings.HasPrefix(strings.ToLower(name), "entail")
	})
	switch {
	case entails < 0 || len(labels) < 2:
		return 0, 0, invalid("labels of your own need a model that judges entailment, "+
			"such as facebook/bart-large-mnli; this one has the labels %.20q", labels[:min(len(labels), 5)])
	case entails == 0:
		return 0, len(labels) - 1, nil
	}
	return entails, 0, nil
}
