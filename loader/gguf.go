package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/loader/internal/llamacpp"
	"github.com/wick/wick/loader/internal/packed"
	"github.com/wick/wick/tokenizer"
)

// A remoteStore can read a part of a file without downloading the rest.
type remoteStore interface {
	// Peek opens a file where it lies. It returns nil if the file is better read from Path, as a cached one is.
	Peek(ctx context.Context, name string) (*io.SectionReader, error)
}

// A partReader returns what one file of a GGUF model holds.
type partReader func(ctx context.Context, part string) (gguf.Metadata, array.Set, error)

// ggufHeader returns a GGUF model for its settings, its tokenizer and the shapes of its tensors. It downloads no
// weights if it can help it, so the tensors may lack their data.
func (c *Checkpoint) ggufHeader(ctx context.Context) (*llamacpp.Model, error) {
	return c.ggufModel.get(func() (*llamacpp.Model, error) { return c.readGGUF(ctx, c.peekPart) })
}

func (c *Checkpoint) peekPart(ctx context.Context, part string) (gguf.Metadata, array.Set, error) {
	remote, ok := c.store.(remoteStore)
	if !ok {
		return c.mapPart(ctx, part)
	}
	file, err := remote.Peek(ctx, part)
	if err != nil {
		return nil, nil, err
	}
	if file == nil {
		return c.mapPart(ctx, part)
	}
	metadata, arrays, err := gguf.ReadHeader(file, llamacpp.ConfigTensors...)
	return metadata, arrays, c.named(err)
}

func (c *Checkpoint) mapPart(ctx context.Context, part string) (metadata gguf.Metadata, arrays array.Set, err error) {
	arrays, err = c.mapFile(ctx, c.store, part, func(data []byte) (arrays array.Set, err error) {
		metadata, arrays, err = gguf.Parse(data)
		return arrays, err
	})
	return metadata, arrays, err
}

// readGGUF joins the parts of a GGUF model. The first holds the metadata.
func (c *Checkpoint) readGGUF(ctx context.Context, read partReader) (*llamacpp.Model, error) {
	file, err := c.namedFile(ctx)
	if err != nil {
		return nil, err
	}
	model, parts := &llamacpp.Model{Arrays: array.Set{}}, splitParts(file)
	for i, part := range parts {
		metadata, arrays, err := read(ctx, part)
		if errors.Is(err, fs.ErrNotExist) { // not wrapped, or it would pass for the absence of an optional file
			return nil, errors.New(err.Error() + "; check the name, and that every part of a split model is there")
		}
		if err != nil {
			return nil, err
		}
		if i == 0 {
			model.Metadata = metadata
		}
		maps.Copy(model.Arrays, arrays)
	}
	split := gguf.Fields{Metadata: model.Metadata, Prefix: "split."}
	if count := max(split.Int("count", len(parts)), 1); count != len(parts) {
		return nil, fmt.Errorf("%s is one of %d parts; name them like NAME-00001-of-%05[2]d.gguf", c.name, count)
	}
	if want := split.Int("tensors.count", len(model.Arrays)); want != len(model.Arrays) {
		return nil, fmt.Errorf("%s: the parts hold %d tensors, not %d; download them again", c.name, len(model.Arrays), want)
	}
	if err := packed.ScaleGGUF(model.Arrays); err != nil {
		return nil, c.named(err)
	}
	model, err = llamacpp.NewModel(model.Metadata, model.Arrays)
	return model, c.named(err)
}

func (c *Checkpoint) ggufFile(ctx context.Context, name string) ([]byte, error) {
	model, err := c.ggufHeader(ctx)
	if err != nil {
		return nil, err
	}
	data, err := model.File(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, absent("%s has no %s", c.name, name)
	}
	return data, c.named(err)
}

func (c *Checkpoint) ggufTokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	model, err := c.ggufHeader(ctx)
	if err != nil {
		return nil, err
	}
	t, err := model.Tokenizer()
	return t, c.named(err)
}

// ggufShapes returns the weights under transformers' names, perhaps without their data, or why Wick cannot use them.
func (c *Checkpoint) ggufShapes(ctx context.Context) (array.Set, error) {
	model, err := c.ggufHeader(ctx)
	if err != nil {
		return nil, err
	}
	weights, err := model.Weights()
	return weights, c.named(err)
}

// ggufWeights downloads and maps the weights, unless the header shows that they would be of no use.
func (c *Checkpoint) ggufWeights(ctx context.Context) (array.Set, error) {
	weights, err := c.ggufShapes(ctx)
	if err != nil || weights.HasData() {
		return weights, err
	}
	model, err := c.readGGUF(ctx, c.mapPart)
	if err != nil {
		return nil, err
	}
	weights, err = model.Weights()
	return weights, c.named(err)
}
