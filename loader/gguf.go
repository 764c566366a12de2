package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/loader/internal/llamacpp"
	"github.com/wick/wick/tokenizer"
)

// loadGGUF maps every part of a GGUF model. The first holds the metadata.
func (c *Checkpoint) loadGGUF(ctx context.Context) (*llamacpp.Model, error) {
	return c.ggufModel.get(func() (*llamacpp.Model, error) {
		file, err := c.namedFile(ctx)
		if err != nil {
			return nil, err
		}
		model, parts := &llamacpp.Model{Arrays: array.Set{}}, splitParts(file)
		for i, part := range parts {
			arrays, err := c.mapFile(ctx, c.store, part, func(data []byte) (array.Set, error) {
				metadata, arrays, err := gguf.Parse(data)
				if i == 0 {
					model.Metadata = metadata
				}
				return arrays, err
			})
			if errors.Is(err, fs.ErrNotExist) { // not wrapped, or it would pass for the absence of an optional file
				return nil, errors.New(err.Error() + "; check the name, and that every part of a split model is there")
			}
			if err != nil {
				return nil, err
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
		return model, nil
	})
}

func (c *Checkpoint) ggufFile(ctx context.Context, name string) ([]byte, error) {
	model, err := c.loadGGUF(ctx)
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
	model, err := c.loadGGUF(ctx)
	if err != nil {
		return nil, err
	}
	t, err := model.Tokenizer()
	return t, c.named(err)
}

func (c *Checkpoint) ggufWeights(ctx context.Context) (array.Set, error) {
	model, err := c.loadGGUF(ctx)
	if err != nil {
		return nil, err
	}
	weights, err := model.Weights()
	return weights, c.named(err)
}
