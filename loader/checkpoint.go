package loader

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/llamacpp"
	"github.com/wick/wick/loader/internal/mapped"
	"github.com/wick/wick/tokenizer"
)

// Checkpoint is a published model: its settings, tokenizer and weights. It is safe for concurrent use.
type Checkpoint struct {
	name    string
	options options
	location
	mix *llamacpp.Mix // or nil

	resolved  lazy[struct{}]
	tokenizer lazy[*tokenizer.Tokenizer]
	headers   lazy[array.Set]
	weights   lazy[*Weights]
	ggufModel lazy[*llamacpp.Model]

	vision        lazy[*Vision]
	visionWeights lazy[*Weights] // of an mmproj file

	mu     sync.Mutex
	files  []*mapped.File
	closed bool
}

// An Option changes how [Open] loads a model.
type Option func(*options)

type options struct {
	progress  func(Download)
	warn      func(error)
	mix       string
	adapter   string
	projector string
	offline   bool
	inPlace   bool
	check     func(context.Context, *Checkpoint) error
}

// Download says how far the download of a file has come.
type Download struct {
	File  string // its name in the model
	Done  int64  // bytes received, counting those of an earlier attempt
	Total int64  // its size, or -1 if the hub does not say
}

// Progress has report called as files download, for one file at a time. Cached files are not reported.
func Progress(report func(Download)) Option { return func(o *options) { o.progress = report } }

// Warnings has report called with what does not stop a model from loading but should be known: a wait for the hub,
// or a cache that may lack a file. Calls come one at a time.
func Warnings(report func(error)) Option { return func(o *options) { o.warn = report } }

// Quantize quantises the weights as they load, with one of llama.cpp's mixes of types: "q8_0", "q6_k", "q5_k_m",
// "q5_1", "q5_0", "q4_k_m", "q4_1" or "q4_0"; "f16" and "bf16" convert the same matrices to those types.
// The empty name changes nothing.
func Quantize(mix string) Option { return func(o *options) { o.mix = mix } }

// LoRA merges a low-rank adapter into the weights as they load. It is a folder or a hub name, with the files that
// PEFT saves. The empty name changes nothing.
func LoRA(adapter string) Option { return func(o *options) { o.adapter = adapter } }

// Offline forbids requests to the hub, as HF_HUB_OFFLINE does. A file that is not cached is then an [ErrOffline].
func Offline() Option { return func(o *options) { o.offline = true } }

// InPlace leaves a GGUF file's quantised weights in the file, as float weights always are. The CPU then makes its own
// copy of each part when it first multiplies by it, and only while memory is plentiful, so a model starts at once and
// may be larger than memory. Such tensors work until the checkpoint is closed. Package pipeline loads this way.
func InPlace() Option { return func(o *options) { o.inPlace = true } }

// Open returns the checkpoint that name stands for:
//
//	./model                    a folder in transformers' layout, or with one GGUF model
//	./model.gguf               a GGUF file, or any part of a split one
//	./model.safetensors        these weights, with the other files of their folder
//	owner/name                 a model on the Hugging Face hub; if it has only GGUF files, the Q4_K_M one
//	owner/name:Q4_K_M          its GGUF file of that type
//	owner/name/file.gguf       that file of it
//
// A path that exists wins over a hub name. Hub names may end in @revision: a branch, a tag or a commit. The address
// of a model or a file on the hub is a name too.
// Files are fetched when first needed, so a wrong hub name shows in the first method called.
func Open(ctx context.Context, name string, opts ...Option) (*Checkpoint, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &Checkpoint{name: name}
	for _, opt := range opts {
		opt(&c.options)
	}
	var err error
	if c.options.mix != "" {
		if c.mix, err = llamacpp.FindMix(c.options.mix); err != nil {
			return nil, err
		}
	}
	if c.location, err = locate(name, c.options); err != nil {
		return nil, err
	}
	return c, nil
}

// Name returns the name that the checkpoint was opened by.
func (c *Checkpoint) Name() string { return c.name }

// CheckFiles returns an error if a mapped file of weights no longer has the size that it was opened with.
// Putting another file in its place, by renaming, is harmless.
func (c *Checkpoint) CheckFiles() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, file := range c.files {
		if err := file.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Close unmaps the weights, once running operations have finished. Using a tensor that still refers to them is then
// a *tensor.Error.
func (c *Checkpoint) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	var err error
	for _, file := range c.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func (c *Checkpoint) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.name, err)
}
