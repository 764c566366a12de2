package loader

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"

	"github.com/wick/wick/internal/atomicfile"
	"github.com/wick/wick/loader/internal/safetensors"
	"github.com/wick/wick/tensor"
)

// LoadTensors reads every tensor of a safetensors file, or of a state dict that torch.save wrote, without running
// anything in it. They are copies, which may be changed and need no closing. To map a model's weights instead,
// [Open] the file.
func LoadTensors(path string, on tensor.Place) (map[string]*tensor.Tensor, error) {
	file, arrays, err := mapArrays(path, parserFor(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tensors := make(map[string]*tensor.Tensor, len(arrays))
	for name, a := range arrays {
		err := withElements(a, func(data []byte, _ tensor.Lender) error {
			return tensor.Try(func() { tensors[name] = tensor.FromBytes(on, a.DType, data, a.Shape...) })
		})
		if err != nil {
			return nil, fmt.Errorf("%s: tensor %q: %w", path, name, err)
		}
	}
	return tensors, nil
}

// ReadTensors is [LoadTensors] for one of the model's files, named as for [Checkpoint.ReadFile], such as the weights
// of a sentence-transformers module.
func (c *Checkpoint) ReadTensors(ctx context.Context, name string, on tensor.Place) (map[string]*tensor.Tensor, error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	file, err := c.store.Path(ctx, path.Join(path.Dir(c.file), name))
	if err != nil {
		return nil, err
	}
	return LoadTensors(file, on)
}

// SaveTensors writes tensors, of any unquantised type and on any device, as a safetensors file.
// If it fails, a file that was already at path is left as it was.
func SaveTensors(path string, tensors map[string]*tensor.Tensor) error {
	for name, t := range tensors {
		if t == nil {
			return fmt.Errorf("cannot save %s: tensor %q is nil", path, name)
		}
	}
	return atomicfile.Write(path, func(w io.Writer) (err error) {
		misuse := tensor.Try(func() { err = safetensors.Write(w, tensors) })
		return cmp.Or(misuse, err)
	})
}
