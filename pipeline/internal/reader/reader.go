// Package reader is what the tasks on encoders share: it runs a model and its recipe on ragged batches of texts.
package reader

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/gather"
	"github.com/wick/wick/pipeline/internal/input"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// A Reading is what a model made of a passage.
type Reading struct {
	Values []float32
	Length
}

// Length converts to pipeline.Length, which is declared apart so that its fields show in the documentation.
type Length struct{ Tokens, Dropped int }

// Config is what a [Reader] works with.
type Config struct {
	Life      *life.Life
	Device    *device.Device
	Model     recipe.Model
	Recipe    *recipe.Recipe
	Tokenizer *tokenizer.Tokenizer
	Override  int // the user's maximum length, or zero
}

// A Reader is safe for concurrent use.
type Reader struct {
	Config
	Info      models.ClassifierInfo // without labels, unless the model is a classifier
	MaxLength int
	byToken   bool // a reading has a row for each token
	queue     *gather.Queue[passage, Reading]
}

// New checks that the model suits its recipe. frame is the number of special tokens around an input.
func New(c Config, frame int) (*Reader, error) {
	r := &Reader{Config: c}
	switch model := c.Model.(type) {
	case models.Classifier:
		r.Info = model.Info()
	case models.TokenClassifier:
		r.Info.EncoderInfo, r.Info.Labels, r.byToken = model.Info().EncoderInfo, model.Info().Labels, true
	case models.Encoder:
		r.Info.EncoderInfo = model.Info()
	}
	most := r.Info.ContextLength
	r.MaxLength = cmp.Or(c.Override, min(cmp.Or(c.Recipe.MaxLength, most), most))
	if r.MaxLength <= frame || r.MaxLength > most {
		return nil, input.Errorf("the maximum length must be between %d and the model's %d, not %d",
			frame+1, most, r.MaxLength)
	}
	r.queue = gather.New(r.passTokens(), r.pass)
	return r, c.Recipe.Check(c.Model)
}

// passTokens is the size of a batch. A CPU is fastest while a layer's activations stay in its cache.
func (r *Reader) passTokens() int {
	if dev := r.Device; dev.IsCPU() {
		return min(256*max(dev.Threads(), 2), 4096)
	}
	return 16384
}

// A source returns one of a call's passages.
type source func(ctx context.Context, i int) (passage, error)

// readAll runs count passages, as one call.
func (r *Reader) readAll(ctx context.Context, count int, encode source) (readings []Reading, err error) {
	err = r.Life.Call(ctx, func(ctx context.Context) error {
		readings, err = r.readBatches(ctx, count, encode)
		return err
	})
	return readings, err
}

// readBatches encodes passages a batch at a time, so that only the results take memory.
func (r *Reader) readBatches(ctx context.Context, count int, encode source) ([]Reading, error) {
	var (
		readings       = make([]Reading, 0, count)
		batch          []passage // with one more than fits a pass, unless they are the last
		tokens, served int
	)
	fill := func(ctx context.Context) error {
		for i := len(readings) + len(batch); i < count && tokens <= r.passTokens(); i++ {
			p, err := encode(ctx, i)
			if err = cmp.Or(err, r.checkIDs(p.IDs, i)); err != nil {
				return err
			}
			batch, tokens = append(batch, p), tokens+len(p.IDs)
		}
		return nil
	}
	for len(readings) < count {
		if err := fair.Preparation.Run(ctx, 0, fill); err != nil {
			return nil, err
		}
		n, size := len(batch), tokens
		if n > 1 && size > r.passTokens() {
			n, size = n-1, size-len(batch[n-1].IDs)
		}
		served += size
		read, err := r.queue.Run(ctx, batch[:n], size, served)
		if err != nil {
			return nil, err
		}
		readings, batch, tokens = append(readings, read...), slices.Clone(batch[n:]), tokens-size
	}
	return readings, nil
}

func (r *Reader) checkIDs(ids []int, index int) error {
	if len(ids) == 0 {
		return input.Errorf("the input at index %d has no tokens", index)
	}
	if i := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= r.Info.VocabSize }); i >= 0 {
		return input.Errorf("token id %d is outside the model's vocabulary of %d", ids[i], r.Info.VocabSize)
	}
	return nil
}

// pass runs passages, as one batch unless their routes differ.
func (r *Reader) pass(passages []passage) (readings []Reading, err error) {
	for len(passages) > 0 {
		n := slices.IndexFunc(passages, func(p passage) bool { return !p.route.Equal(passages[0].route) })
		if n < 0 {
			n = len(passages)
		}
		read, err := r.forward(passages[:n])
		if err != nil {
			return nil, err
		}
		readings, passages = append(readings, read...), passages[n:]
	}
	return readings, nil
}

// forward runs one ragged batch.
func (r *Reader) forward(passages []passage) (readings []Reading, err error) {
	var ids, segments, prompts []int
	sequences := make([]nn.Sequence, len(passages))
	for i, p := range passages {
		ids, segments, prompts = append(ids, p.IDs...), append(segments, p.SegmentIDs...), append(prompts, p.prompt)
		sequences[i].Tokens = len(p.IDs)
	}
	var values []float32
	err = r.Life.Run(func() error {
		tensor.Within(r.Device, func(scope tensor.Place) {
			rows := passages[0].route.Forward(r.Model, &recipe.Batch{
				IDs: tensor.FromSlice(scope, ids), Segments: tensor.FromSlice(scope, segments),
				Step: nn.NewStep(scope, sequences...), Prompts: prompts,
			})
			values = tensor.ToSlice[float32](r.checkShape(rows, len(passages), len(ids)))
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(values, func(v float32) bool { return math.IsNaN(float64(v - v)) }) {
		return nil, errors.New("the model's output is not finite; its weights may be damaged")
	}
	width := len(values) / len(passages)
	for _, p := range passages {
		if r.byToken {
			width = len(p.IDs) * len(r.Info.Labels)
		}
		row := slices.Clone(values[:width]) // so that keeping one result does not keep the batch
		values = values[width:]
		readings = append(readings, Reading{row, Length{Tokens: len(p.IDs), Dropped: p.Dropped}})
	}
	return readings, nil
}

// checkShape fails as an operation does if a model of the user's own gives other rows than it should.
func (r *Reader) checkShape(rows *tensor.Tensor, texts, tokens int) *tensor.Tensor {
	if r.byToken {
		return rows.Reshape(tokens, len(r.Info.Labels))
	}
	return rows.Reshape(texts, -1)
}
