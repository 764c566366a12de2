package pipeline

import (
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Reranker orders texts by how well they answer a query, with a cross-encoder: a model that reads the two together.
// It batches as an [Embedder] does.
type Reranker struct {
	*encoderTask
	route *reader.Route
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
		return startReranker(openEncoder(ctx, r, recipe.Scoring))
	})
}

// NewReranker returns a reranker for a model of your own, which has one label and whose weights are on dev.
func NewReranker(model models.Classifier, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Reranker, error) {
	r, err := ownEncoder(model, tok, dev, recipe.Scoring, opts)
	if err == nil && model.Info().Scoring == models.ScoreSigmoid {
		r.reader.Recipe.Score = (*tensor.Tensor).Sigmoid
	}
	return startReranker(r, err)
}

func startReranker(r *encoderTask, err error) (*Reranker, error) {
	if err != nil {
		return nil, err
	}
	route, err := r.reader.Route("", r.reader.Recipe.DefaultPrompt)
	if err != nil {
		return nil, err
	}
	if labels := cmp.Or(route.Layers.Width(), len(r.reader.Info.Labels)); labels != 1 {
		return nil, invalid("a reranker has one output and this model has %d labels; choose a cross-encoder", labels)
	}
	return &Reranker{r, route}, nil
}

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
	readings, err := r.route.ReadPairs(ctx, query, texts)
	if err != nil {
		return nil, err
	}
	matches := make([]Match, len(readings))
	for i, read := range readings {
		matches[i] = Match{Index: i, Score: read.Values[0], Length: Length(read.Length)}
	}
	return rank(order, matches, func(m Match) float32 { return m.Score }), nil
}
