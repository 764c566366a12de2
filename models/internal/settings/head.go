package settings

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/wick/wick/models"
)

// The ends of the names of transformers' classes that have a head.
const (
	SequenceHead = "ForSequenceClassification"
	TokenHead    = "ForTokenClassification"
	SpanHead     = "ForQuestionAnswering"
)

// A Head is what a config.json says of the layer that gives a model's labels.
type Head struct {
	Class   string // the one of those asked for that the model has, or the first if it names none
	Labels  []string
	Scoring models.Scoring
}

// ReadHead refuses a model that is of none of the given classes, which it calls by the given name.
func ReadHead(configJSON []byte, name string, classes ...string) (h Head, err error) {
	f := struct {
		Architectures []string       `json:"architectures"`
		Names         map[int]string `json:"id2label"`
		Count         int            `json:"num_labels"`
		Problem       string         `json:"problem_type"`
	}{Count: 2}
	err = Decode(configJSON, &f)
	f.Count = cmp.Or(len(f.Names), f.Count)
	if err = cmp.Or(err, Size("num_labels", f.Count, MaxWidth)); err != nil {
		return h, fmt.Errorf("config.json: %w", err)
	}
	stated := strings.Join(f.Architectures, ", ")
	for _, class := range classes {
		if stated == "" || strings.Contains(stated, class) {
			h.Class = cmp.Or(h.Class, class)
		}
	}
	if h.Class == "" {
		return h, fmt.Errorf("a %s has no %s head; choose a model that was fine-tuned with one", stated, name)
	}
	for i := range f.Count {
		h.Labels = append(h.Labels, cmp.Or(f.Names[i], fmt.Sprint("LABEL_", i)))
	}
	switch {
	case f.Problem == "regression":
		h.Scoring = models.ScoreRaw
	case f.Problem == "multi_label_classification" || f.Count == 1:
		h.Scoring = models.ScoreSigmoid
	}
	return h, nil
}

// ReadSequenceHead is ReadHead for a sequence classifier.
func ReadSequenceHead(configJSON []byte) (Head, error) {
	return ReadHead(configJSON, "sequence-classification", SequenceHead)
}
