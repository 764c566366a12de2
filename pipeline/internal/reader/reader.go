package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/gather"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Length says how much of a text an [Embedder], [Reranker] or [Classifier] read.
type Length struct {
	Tokens  int `json:"tokens"`         // those that it read, with special tokens and any prompt or query
	Dropped int `json:"dropped_tokens"` // those that were cut off; estimated for a text over 64 KiB
}

// MaxLength sets the most tokens that an [Embedder], [Reranker] or [Classifier] reads of a text. The default, which
// zero selects, is the model's own setting.
func MaxLength(tokens int) Option { return func(o *options) { o.maxLength = tokens } }

// A reading is what an encoder made of a passage.
type reading struct {
	values []float32
	Length
}

// A reader is what the tasks on encoders share: it runs a model and its recipe on ragged batches.
type reader struct {
	resources *resources
	tokenizer *tokenizer.Tokenizer
	recipe    *recipe.Recipe
	model     recipe.Model
	info      models.ClassifierInfo // without labels, unless the model is a classifier
	maxLength int
	calls     atomic.Int64 // in progress
	queue     *gather.Queue[passage, reading]
}

// openReader loads a checkpoint's model, with its recipe for a kind of task.
func openReader(ctx context.Context, res *resources, kind recipe.Kind) (r *reader, err error) {
	r = &reader{resources: res}
	if r.recipe, err = recipe.Read(ctx, res.checkpoint, res.config, kind, res.options.pooling); err != nil {
		return nil, err
	}
	res.config = r.recipe.Config
	loadTokenizer := func(ctx context.Context) (err error) {
		r.tokenizer, err = r.recipe.Source.Tokenizer(ctx)
		return err
	}
	if r.recipe.HasHead {
		r.model, err = classifiers.load(ctx, res, loadTokenizer)
	} else {
		r.model, err = encoders.load(ctx, res, loadTokenizer)
	}
	if err != nil {
		return nil, err
	}
	return r, r.recipe.Load(ctx, res.checkpoint, res.device)
}

// ownReader returns the reader for a user's own model.
func ownReader(model recipe.Model, tok *tokenizer.Tokenizer, dev *device.Device, kind recipe.Kind, opts []Option,
) (*reader, error) {
	if model == nil || tok == nil {
		return nil, invalid("the model and the tokenizer must not be nil")
	}
	res, err := own(dev, opts)
	if err != nil {
		return nil, err
	}
	r := &reader{resources: res, tokenizer: tok, model: model}
	r.recipe, err = recipe.New(kind, res.options.pooling)
	return r, err
}

// start makes the reader ready to run. frame is the number of special tokens around an input.
func (r *reader) start(frame int) error {
	switch model := r.model.(type) {
	case models.Classifier:
		r.info = model.Info()
	case models.Encoder:
		r.info.EncoderInfo = model.Info()
	}
	most := r.info.ContextLength
	r.maxLength = cmp.Or(r.resources.options.maxLength, min(cmp.Or(r.recipe.MaxLength, most), most))
	if r.maxLength <= frame || r.maxLength > most {
		return invalid("the maximum length must be between %d and the model's %d, not %d", frame+1, most, r.maxLength)
	}
	r.queue = gather.New(r.passTokens(), r.pass)
	return r.recipe.Check(r.model)
}

// passTokens is the size of a batch. A CPU is fastest while a layer's activations stay in its cache.
func (r *reader) passTokens() int {
	if dev := r.resources.device; dev.IsCPU() {
		return min(256*max(dev.Threads(), 2), 4096)
	}
	return 16384
}

func (r *reader) close() error {
	r.queue.Close(ErrClosed)
	return r.resources.close()
}

// readAll runs count passages. It encodes them a batch at a time, so that only the results take memory.
func (r *reader) readAll(ctx context.Context, count int, encode func(ctx context.Context, i int) (passage, error),
) ([]reading, error) {
	defer r.calls.Add(-1)
	if r.resources.options.Overflows(int(r.calls.Add(1))) {
		return nil, ErrBusy
	}
	var (
		readings       = make([]reading, 0, count)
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

func (r *reader) checkIDs(ids []int, index int) error {
	if len(ids) == 0 {
		return invalid("the input at index %d has no tokens", index)
	}
	if i := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= r.info.VocabSize }); i >= 0 {
		return invalid("token id %d is outside the model's vocabulary of %d", ids[i], r.info.VocabSize)
	}
	return nil
}

// pass runs passages, as one batch unless their routes differ.
func (r *reader) pass(passages []passage) (readings []reading, err error) {
	defer func() {
		if fault := recover(); fault != nil { // Other callers wait on this pass, so a user's model must not take it down.
			err = fmt.Errorf("the model panicked: %v", fault)
		}
	}()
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
func (r *reader) forward(passages []passage) (readings []reading, err error) {
	var ids, segments, prompts []int
	sequences := make([]nn.Sequence, len(passages))
	for i, p := range passages {
		ids, segments, prompts = append(ids, p.IDs...), append(segments, p.SegmentIDs...), append(prompts, p.prompt)
		sequences[i].Tokens = len(p.IDs)
	}
	var values []float32
	err = tensor.Try(func() {
		tensor.Within(r.resources.device, func(scope tensor.Place) {
			rows := passages[0].route.Forward(r.model, &recipe.Batch{
				IDs: tensor.FromSlice(scope, ids), Segments: tensor.FromSlice(scope, segments),
				Step: nn.NewStep(scope, sequences...), Prompts: prompts,
			})
			values = tensor.ToSlice[float32](rows.Reshape(len(passages), -1))
		})
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(values, func(v float32) bool { return math.IsNaN(float64(v - v)) }) {
		return nil, errors.New("the model's output is not finite; its weights may be damaged")
	}
	width := len(values) / len(passages)
	for i, p := range passages {
		row := slices.Clone(values[i*width : (i+1)*width]) // so that keeping one result does not keep the batch
		readings = append(readings, reading{row, Length{Tokens: len(p.IDs), Dropped: p.Dropped}})
	}
	return readings, nil
}
