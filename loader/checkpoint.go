package loader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/wick/wick/loader/internal/hub"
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

	tokenizer lazy[*tokenizer.Tokenizer]
	weights   lazy[*Weights]
	ggufModel lazy[*llamacpp.Model]

	mu     sync.Mutex
	files  []*mapped.File
	closed bool
}

// An Option changes how [Open] loads a model.
type Option func(*options)

type options struct {
	progress func(Download)
	mix      string
	adapter  string
}

// Download says how far the download of a file has come.
type Download struct {
	File  string // its name in the model
	Done  int64  // bytes received, counting those of an earlier attempt
	Total int64  // its size, or -1 if the hub does not say
}

// Progress has report called as files download, for one file at a time. Cached files are not reported.
func Progress(report func(Download)) Option { return func(o *options) { o.progress = report } }

// Quantize quantises the weights as they load, with one of llama.cpp's mixes of types: "q8_0", "q6_k", "q5_k_m",
// "q5_1", "q5_0", "q4_k_m", "q4_1" or "q4_0"; "f16" and "bf16" convert the same matrices to those types.
// The empty name changes nothing.
func Quantize(mix string) Option { return func(o *options) { o.mix = mix } }

// LoRA merges a low-rank adapter into the weights as they load. It is a folder or a hub name, with the files that
// PEFT saves. The empty name changes nothing.
func LoRA(adapter string) Option { return func(o *options) { o.adapter = adapter } }

// Open returns the checkpoint that name stands for:
//
//	./model                    a folder in transformers' layout, or with one GGUF model
//	./model.gguf               a GGUF file, or any part of a split one
//	./model.safetensors        these weights, with the other files of their folder
//	owner/name                 a model on the Hugging Face hub
//	owner/name:Q4_K_M          its GGUF file of that type
//	owner/name/file.gguf       that file of it
//
// A path that exists wins over a hub name. Hub names may end in @revision: a branch, a tag or a commit.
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
	if c.location, err = locate(name, c.options.progress); err != nil {
		return nil, err
	}
	return c, nil
}

// Name returns the name that the checkpoint was opened by.
func (c *Checkpoint) Name() string { return c.name }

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

// ReadFile returns one of the model's files, named with slashes, without any byte-order mark. The error matches
// [fs.ErrNotExist] if the model has no such file. A GGUF model has the settings files that its metadata stands for.
func (c *Checkpoint) ReadFile(ctx context.Context, name string) ([]byte, error) {
	if c.gguf {
		return c.ggufFile(ctx, name)
	}
	// Weights named in a subfolder of a hub model have their settings beside them.
	file, err := c.store.Path(ctx, path.Join(path.Dir(c.file), name))
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if err := checkNotStandIn(data); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

// checkNotStandIn recognises what people end up with in place of the file that they meant to download.
func checkNotStandIn(data []byte) error {
	start := strings.ToLower(string(data[:min(len(data), 32)]))
	switch {
	case strings.HasPrefix(start, "version https://git-lfs"):
		return errors.New("this is a Git LFS pointer, not the file itself; run `git lfs pull` in its folder")
	case strings.HasPrefix(start, "<!doctype html"):
		return errors.New("this is a web page, not the file itself; download it from its /resolve/ address, not /blob/")
	}
	return nil
}

func (c *Checkpoint) readJSON(ctx context.Context, name string, into any) error {
	data, err := c.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	return c.decode(name, data, into)
}

func (c *Checkpoint) decode(name string, data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return fmt.Errorf("%s: line %d of %s is not UTF-8 JSON (%w); mend the file or download it again", c.name, line, name, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be of type %s", c.name, strings.TrimPrefix(wrong.Field+" in "+name, " in "), wrong.Value)
	}
	return err
}

// optional passes over the absence of a file.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

const configFile = "config.json"

// Config returns the model's config.json. For a GGUF model it is made from the file's metadata.
func (c *Checkpoint) Config(ctx context.Context) ([]byte, error) {
	data, err := c.ReadFile(ctx, configFile)
	if errors.Is(err, fs.ErrNotExist) && !c.gguf {
		return nil, fmt.Errorf("%w%s", err, c.adviceWithoutConfig(ctx))
	}
	if err == nil {
		err = c.decode(configFile, data, &struct{}{})
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (c *Checkpoint) adviceWithoutConfig(ctx context.Context) string {
	if c.store.Has(ctx, adapterConfigFile) {
		return "; it is a LoRA adapter, so name its base model and pass this as the adapter"
	}
	repo, ok := c.store.(*hub.Repo)
	if !ok {
		return "; name the folder that holds the model's config.json and weights"
	}
	names, _ := repo.List(ctx) // without a listing there is no advice
	if models := ggufModels(names); len(models) > 0 {
		return fmt.Sprintf("; for one of its GGUF files add a type such as :Q4_K_M, or /%s", models[0])
	}
	return ""
}

// lazy holds a value that is made when first needed. A failure is not kept, so the next call tries again.
type lazy[T any] struct {
	mu    sync.Mutex
	value T
	made  bool
}

func (l *lazy[T]) get(build func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made {
		value, err := build()
		if err != nil {
			return l.value, err
		}
		l.value, l.made = value, true
	}
	return l.value, nil
}
