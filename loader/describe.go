package loader

import (
	"context"
	"errors"
	"fmt"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/safetensors"
)

// Describe returns what [Weights.Describe] would, from the headers of the files and without downloading the weights.
// A PyTorch pickle has no such header, so until it has been downloaded the result is nil. The error matches
// [errors.ErrUnsupported] for files that are whole but that Wick cannot use.
func (c *Checkpoint) Describe(ctx context.Context) ([]TensorInfo, error) {
	arrays, err := c.headers.get(func() (array.Set, error) { return c.prepareWeights(ctx, c.ggufShapes, c.peekTensors) })
	if errors.Is(err, errNoHeader) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return (&Weights{arrays: arrays}).Describe(), nil
}

var errNoHeader = errors.New("a pickle cannot be described from a part of it")

// peekTensors is a tensorReader that downloads nothing, so the tensors may lack their data.
func (c *Checkpoint) peekTensors(ctx context.Context, from store, name string) (array.Set, error) {
	file, err := peek(ctx, from, name)
	switch {
	case err != nil:
		return nil, err
	case file == nil:
		return c.mapTensors(ctx, from, name)
	case pickleName.MatchString(name):
		return nil, errNoHeader
	}
	arrays, err := safetensors.ReadHeader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", c.name, name, err)
	}
	return arrays, nil
}
