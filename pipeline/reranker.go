package pipeline

import (
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Reranker orders texts by how well they answer a query, with a cross-encoder: a model that reads the two together.
// It batches as an [Embedder] does.
type Reranker struct {
	reader *reader
	score  func(logits *tensor.Tensor) *tensor.Tensor
}

// Match is how well one text answers a query.
type Match struct {
	Index int     `json:"index"` // the text's place among those given
	Score float32 `json:"score"` // higher is better; the model decides whether it is a logit or a probability
	Length
}

// OpenReranker opens a sequence classifier with one output by its hub name, folder or file, downloading what it
// needs. Its scores are those of sentence-transformers' CrossEncoder.
func OpenReranker(ctx context.Context, name string, opts ...Option) (*Reranker, error) {
	return open(ctx, name, opts, func(r *resources) (*Reranker, error) {
		ranker := &Reranker{reader: &reader{resources: r}}
		model, err := classifiers.load(ctx, r, ranker.reader.loadText, ranker.loadScore)
		if err != nil {
			return nil, err
		}
		return ranker.start(model)
	})
}

// loadScore finds the activation in any of the places where sentence-transformers has kept it.
func (r *Reranker) loadScore(ctx context.Context) error {
	var config struct {
		Current string `json:"activation_fn"`
		Older   struct {
			Name string `json:"activation_fn"`
		} `json:"sentence_transformers"`
		Oldest string `json:"sbert_ce_default_activation_function"`
	}
	files := r.reader.resources
	err := cmp.Or(files.readJSON(ctx, "config.json", &config), files.readSettings(ctx, promptsFile, &config))
	if err == nil {
		r.score, err = torchActivation(cmp.Or(config.Current, config.Older.Name, config.Oldest, "Sigmoid"))
	}
	return err
}

// NewReranker returns a reranker for a model of your own, which has one label and whose weights are on dev.
func NewReranker(model models.Classifier, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Reranker, error) {
	r, err := ownReader(model, tok, dev, opts)
	if err != nil {
		return nil, err
	}
	ranker := &Reranker{reader: r, score: tensor.Identity.Forward}
	if model.Info().Scoring == models.ScoreSigmoid {
		ranker.score = (*tensor.Tensor).Sigmoid
	}
	return ranker.start(model)
}

func (r *Reranker) start(model models.Classifier) (*Reranker, error) {
	info := model.Info()
	if len(info.Labels) != 1 {
		return nil, invalid("a reranker has one output and this model has %d labels; choose a cross-encoder", len(info.Labels))
	}
	read := func(ids, segments *tensor.Tensor, step *nn.Step, passages []passage) *tensor.Tensor {
		return r.score(model.Forward(ids, segments, step).Reshape(len(passages)))
	}
	if err := r.reader.start(info.EncoderInfo, len(r.reader.tokenizer.EncodePair("", "").IDs), read); err != nil {
		return nil, err
	}
	return r, nil
}

// Close ends the calls in progress with [ErrClosed], and releases the model.
func (r *Reranker) Close() error { return r.reader.close() }

// Device returns the device that the model runs on.
func (r *Reranker) Device() *device.Device { return r.reader.resources.device }

// Tokenizer returns the model's tokenizer.
func (r *Reranker) Tokenizer() *tokenizer.Tokenizer { return r.reader.tokenizer }

// MaxLength returns the most tokens that are read of a query and a text together.
func (r *Reranker) MaxLength() int { return r.reader.maxLength }

// Rerank returns a match for each text, the best first, and equal ones in their given order. Where a query and a
// text are too long together, the longer is cut, and the match's Dropped says so.
func (r *Reranker) Rerank(ctx context.Context, query string, texts []string, opts ...RankOption) ([]Match, error) {
	order, err := newRanking(opts)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(query) {
		return nil, invalid("the query is not UTF-8")
	}
	encode := r.reader.tokenizer.PairEncoder(query, tokenizer.MaxLength(r.reader.maxLength))
	readings, err := r.reader.readTexts(ctx, texts, func(text string) passage { return passage{Encoding: encode(text)} })
	if err != nil {
		return nil, err
	}
	matches := make([]Match, len(readings))
	for i, read := range readings {
		matches[i] = Match{Index: i, Score: read.values[0], Length: read.Length}
	}
	return rank(order, matches, func(m Match) float32 { return m.Score }), nil
}
