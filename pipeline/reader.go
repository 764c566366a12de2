package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/gather"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// Length says how much of a text an [Embedder], [Reranker] or [Classifier] read.
type Length struct {
	Tokens  int `json:"tokens"`         // those that it read, with special tokens and any prompt or query
	Dropped int `json:"dropped_tokens"` // those past the model's limit, which were cut off
}

// MaxLength sets the most tokens that an [Embedder], [Reranker] or [Classifier] reads of a text. The default, which
// zero selects, is the model's own setting.
func MaxLength(tokens int) Option { return func(o *options) { o.maxLength = tokens } }

// A passage is one input of an encoder.
type passage struct {
	tokenizer.Encoding
	unpooled int // leading tokens, those of a prompt, that pooling leaves out
}

// A reading is what an encoder made of a passage.
type reading struct {
	values []float32
	Length
}

// A readFunc maps a step over some passages to a row for each.
type readFunc func(ids, segments *tensor.Tensor, step *nn.Step, passages []passage) *tensor.Tensor

// A reader is what the tasks on encoders share: it cuts texts to length and runs them in ragged batches.
type reader struct {
	resources *resources
	tokenizer *tokenizer.Tokenizer
	maxLength int
	vocabSize int
	calls     atomic.Int64 // in progress
	queue     *gather.Queue[passage, reading]
}

// loadText reads the tokenizer, and the limit that sentence-transformers would take.
func (r *reader) loadText(ctx context.Context) (err error) {
	if r.tokenizer, err = r.resources.checkpoint.Tokenizer(ctx); err != nil {
		return err
	}
	var limits struct {
		Sentence  int     `json:"max_seq_length"`
		Tokenizer float64 `json:"model_max_length"` // 1e30 when there is none
	}
	err = cmp.Or(r.resources.readSettings(ctx, "tokenizer_config.json", &limits), r.resources.readSettings(ctx, sentenceFile, &limits))
	r.maxLength = cmp.Or(limits.Sentence, int(min(limits.Tokenizer, math.MaxInt32)))
	return err
}

// ownReader returns the reader for a user's own model.
func ownReader(model any, tok *tokenizer.Tokenizer, dev *device.Device, opts []Option) (*reader, error) {
	if model == nil || tok == nil {
		return nil, invalid("the model and the tokenizer must not be nil")
	}
	r, err := own(dev, opts)
	return &reader{resources: r, tokenizer: tok}, err
}

// start makes the reader ready to run. frame is the number of special tokens around an input.
func (r *reader) start(info models.EncoderInfo, frame int, read readFunc) error {
	r.vocabSize = info.VocabSize
	r.maxLength = cmp.Or(r.resources.options.maxLength, min(cmp.Or(r.maxLength, info.ContextLength), info.ContextLength))
	if r.maxLength <= frame || r.maxLength > info.ContextLength {
		return invalid("the maximum length must be between %d and the model's %d, not %d", frame+1, info.ContextLength, r.maxLength)
	}
	r.queue = gather.New(r.passTokens(), func(passages []passage) ([]reading, error) { return r.pass(passages, read) })
	return nil
}

// passTokens is the size of a batch. A CPU is fastest while a layer's activations stay in its cache.
func (r *reader) passTokens() int {
	if dev := r.resources.device; dev.String() == "cpu" {
		return min(256*max(dev.Threads(), 2), 4096)
	}
	return 16384
}

func (r *reader) close() error {
	r.queue.Close(ErrClosed)
	return r.resources.close()
}

// readTexts is readAll for texts, which it checks before any work is done.
func (r *reader) readTexts(ctx context.Context, texts []string, encode func(text string) passage) ([]reading, error) {
	if i := slices.IndexFunc(texts, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
		return nil, invalid("the text at index %d is not UTF-8", i)
	}
	return r.readAll(ctx, len(texts), func(i int) passage { return encode(texts[i]) })
}

// readAll runs count passages. It encodes them a batch at a time, so that only the results take memory.
func (r *reader) readAll(ctx context.Context, count int, encode func(i int) passage) ([]reading, error) {
	defer r.calls.Add(-1)
	if r.resources.options.Overflows(int(r.calls.Add(1))) {
		return nil, ErrBusy
	}
	var (
		readings = make([]reading, 0, count)
		batch    []passage
		tokens   int
	)
	flush := func() error {
		read, err := r.queue.Run(ctx, batch, tokens)
		readings, batch, tokens = append(readings, read...), nil, 0
		return err
	}
	for i := range count {
		p := encode(i)
		if len(p.IDs) == 0 {
			return nil, invalid("the input at index %d has no tokens", i)
		}
		if j := slices.IndexFunc(p.IDs, func(id int) bool { return id < 0 || id >= r.vocabSize }); j >= 0 {
			return nil, invalid("token id %d is outside the model's vocabulary of %d", p.IDs[j], r.vocabSize)
		}
		if tokens > 0 && tokens+len(p.IDs) > r.passTokens() {
			if err := flush(); err != nil {
				return nil, err
			}
		}
		batch, tokens = append(batch, p), tokens+len(p.IDs)
	}
	if tokens > 0 {
		if err := flush(); err != nil {
			return nil, err
		}
	}
	return readings, nil
}

// pass runs one ragged batch.
func (r *reader) pass(passages []passage, read readFunc) (readings []reading, err error) {
	defer func() {
		if fault := recover(); fault != nil { // Other callers wait on this pass, so a user's model must not take it down.
			err = fmt.Errorf("the model panicked: %v", fault)
		}
	}()
	var ids, segments []int
	sequences := make([]nn.Sequence, len(passages))
	for i, p := range passages {
		ids, segments, sequences[i].Tokens = append(ids, p.IDs...), append(segments, p.SegmentIDs...), len(p.IDs)
	}
	var values []float32
	err = tensor.Try(func() {
		tensor.Within(r.resources.device, func(scope tensor.Place) {
			rows := read(tensor.FromSlice(scope, ids), tensor.FromSlice(scope, segments), nn.NewStep(scope, sequences...), passages)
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
