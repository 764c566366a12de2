package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tokenizer"
)

// Answerer finds the part of a text that answers a question.
//
// It reads a long text in windows, which it batches as an [Embedder] does texts. They overlap by more than the
// longest answer, so every answer lies whole in one of them.
type Answerer struct {
	*encoderTask
	route *reader.Route
}

// Excerpt is the part of a text that best answers a question.
type Excerpt struct {
	Text   string  `json:"answer"`
	Score  float32 `json:"score"` // the probability of its start times that of its end, within its window
	Start  int     `json:"start"` // in bytes
	End    int     `json:"end"`
	Tokens int     `json:"tokens"` // those that the model read, in all the windows
}

const maxAnswerTokens = 15

// OpenAnswerer opens a model for extractive question answering by its hub name, folder or file, downloading what it
// needs.
func OpenAnswerer(ctx context.Context, name string, opts ...Option) (*Answerer, error) {
	return open(ctx, name, opts, func(r *resources) (*Answerer, error) {
		if hasHead(r.config, tokenHead) {
			return nil, invalid("%s tags texts; to answer questions, choose a model that was fine-tuned for that", name)
		}
		return startAnswerer(openEncoder(ctx, r, recipe.Tagging))
	})
}

// NewAnswerer returns an answerer for a model of your own, whose labels are "start" and "end" and whose weights are
// on dev.
func NewAnswerer(model models.TokenClassifier, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option,
) (*Answerer, error) {
	return startAnswerer(ownEncoder(model, tok, dev, recipe.Tagging, opts))
}

func startAnswerer(r *encoderTask, err error) (*Answerer, error) {
	if err != nil {
		return nil, err
	}
	if labels := r.reader.Info.Labels; !slices.Equal(labels, []string{"start", "end"}) {
		return nil, invalid("a model that answers questions has the labels start and end, not %.8q", labels)
	}
	route, err := r.reader.Route("", "")
	return &Answerer{r, route}, err
}

// Answer returns, for each text in order, the span of at most 15 tokens that best answers the question. There always
// is one, unless the text is empty: a low Score says that the text may not hold the answer.
func (a *Answerer) Answer(ctx context.Context, question string, texts []string) ([]Excerpt, error) {
	if strings.TrimSpace(question) == "" {
		return nil, invalid("the question is empty")
	}
	layout := reader.Layout{Share: 0.75, Overlap: 128, Span: maxAnswerTokens} // SQuAD's usual 384 of 512 tokens
	documents, err := a.route.ReadDocuments(ctx, &question, texts, layout)
	if err != nil {
		return nil, err
	}
	answers := make([]Excerpt, len(documents))
	for i, d := range documents {
		best := Excerpt{Tokens: d.Read}
		for j, window := range d.Windows {
			if first, last, score := bestSpan(window); j == 0 || score > best.Score {
				best.Score = score
				best.Text, best.Start, best.End = excerpt(d.Text, d.Offsets[first].Start, d.Offsets[last].End)
			}
		}
		answers[i] = best
	}
	return answers, nil
}

// bestSpan returns tokens of the document. The input's first token shares in the probabilities, though it is never
// the answer: a model points there when the window has none, which lets the scores of windows be compared.
func bestSpan(w reader.Window) (first, last int, score float32) {
	var logits [2][]float32
	for i, logit := range slices.Concat(w.Logits, w.Opening) {
		logits[i%2] = append(logits[i%2], logit)
	}
	starts, ends := softmax(logits[0]), softmax(logits[1])
	for i := range w.End - w.First {
		for j := i; j < min(i+maxAnswerTokens, w.End-w.First); j++ {
			if product := starts[i] * ends[j]; product > score {
				first, last, score = i, j, product
			}
		}
	}
	return w.First + first, w.First + last, score
}
