package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/llamacpp"
	"github.com/wick/wick/loader/internal/lora"
	"github.com/wick/wick/loader/internal/mapped"
	"github.com/wick/wick/tensor"
)

// Weights serves a checkpoint's tensors under transformers' names and layouts, until the checkpoint is closed.
// It is an nn.Source, and safe for concurrent use.
//
// There are three exceptions. GPT-2 keeps its matrices as [in, out], which cannot be done with quantised blocks: from
// a GGUF file, or under [Quantize] or [LoRA], NAME.weight is served as NAME.weight_t, [out, in]. The experts of gpt-oss
// are served as gate_proj, up_proj and down_proj, each with a weight, [experts, out, in], and a bias. And FP8 weights
// come multiplied by their scales.
type Weights struct {
	arrays  array.Set
	inPlace bool
	fit     func() error // checkFit, as it was before the first weight went to the CPU
}

// TensorInfo describes a weight.
type TensorInfo struct {
	Name  string
	DType tensor.DType
	Shape []int
	Bytes int
}

// Weights downloads and maps the model's weights. It reads none of them yet.
func (c *Checkpoint) Weights(ctx context.Context) (*Weights, error) {
	return c.weights.get(func() (*Weights, error) {
		arrays, err := c.prepareWeights(ctx, c.ggufWeights, c.mapTensors)
		return c.serve(arrays), err
	})
}

func (c *Checkpoint) serve(arrays array.Set) *Weights {
	w := &Weights{arrays: arrays, inPlace: c.options.inPlace}
	w.fit = sync.OnceValue(w.checkFit)
	return w
}

func (c *Checkpoint) prepareWeights(
	ctx context.Context, readGGUF func(context.Context) (array.Set, error), read tensorReader,
) (arrays array.Set, err error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	var adapter *lora.Adapter
	adapterName := c.adapterName(ctx)
	if adapterName != "" { // first, so that a wrong name shows before a long download
		if adapter, err = c.readAdapter(ctx, adapterName); err != nil {
			return nil, fmt.Errorf("LoRA adapter: %w", err)
		}
	}
	if c.gguf {
		arrays, err = readGGUF(ctx)
	} else {
		arrays, err = c.unpackedWeights(ctx, read)
	}
	if err != nil {
		return nil, err
	}
	for _, a := range arrays {
		if c.mix != nil && a.DType.IsQuantized() && !isPublishedQuantized(a) {
			return nil, fmt.Errorf("%s is already quantised, and doing it twice adds up the losses; "+
				"use it as it is, or quantise the f16 or safetensors model", c.name)
		}
	}
	if adapter != nil {
		if err := adapter.Merge(arrays); err != nil {
			return nil, fmt.Errorf("LoRA adapter %s: %w", adapterName, err)
		}
	}
	if c.mix != nil {
		return arrays, c.quantize(ctx, arrays)
	}
	return arrays, nil
}

// quantize applies the mix, by the roles that the model's family declares. A bare file of weights has no family.
func (c *Checkpoint) quantize(ctx context.Context, arrays array.Set) error {
	var config struct {
		ModelType string `json:"model_type"`
	}
	data, err := c.ReadFile(ctx, configFile)
	if err := optional(err); err != nil {
		return err
	}
	_ = json.Unmarshal(data, &config) // Config reports a bad file.
	kept := maps.Clone(arrays)
	maps.DeleteFunc(kept, func(_ string, a array.Array) bool { return !isPublishedQuantized(a) })
	c.mix.Apply(arrays, llamacpp.RolesOf(config.ModelType))
	maps.Copy(arrays, kept)
	return nil
}

// isPublishedQuantized reports whether a weight may have no better form, as gpt-oss's experts have not.
func isPublishedQuantized(a array.Array) bool { return a.DType == tensor.MXFP4 }

// Names returns the names of the weights, sorted.
func (w *Weights) Names() []string { return slices.Sorted(maps.Keys(w.arrays)) }

// Describe says what Tensor would return for each of Names, without reading any weight.
func (w *Weights) Describe() []TensorInfo {
	infos := make([]TensorInfo, 0, len(w.arrays))
	for _, name := range w.Names() {
		a := w.arrays[name]
		infos = append(infos, TensorInfo{Name: name, DType: a.DType, Shape: slices.Clone(a.Shape), Bytes: a.Bytes()})
	}
	return infos
}

// Tensor returns a weight as a read-only tensor on dev. Where it can, the tensor uses the mapped file itself.
// On the CPU, it refuses a model whose other weights do not fit in memory.
func (w *Weights) Tensor(name string, dev *device.Device) (t *tensor.Tensor, err error) {
	a, ok := w.arrays[name]
	if !ok {
		return nil, fmt.Errorf("there is no weight %s", name)
	}
	if dev != nil && dev.IsCPU() {
		if err := w.fit(); err != nil {
			return nil, err
		}
	}
	err = withElements(a, func(data []byte, lender tensor.Lender) error {
		if lender != nil && !w.inPlace {
			lender = struct{ tensor.Lender }{lender} // A device defers its copy only if it can see that this is a file.
		}
		return tensor.Try(func() { t = tensor.Borrow(dev, a.DType, data, lender, a.Shape...) })
	})
	if err != nil {
		return nil, fmt.Errorf("weight %s: %w", name, err)
	}
	return t, nil
}

// Rows returns the shape of a matrix, and a function that widens some of its rows into dst, straight from the mapped
// file. Both are nil if there is no such matrix. nn.LoadMappedEmbedding uses it.
func (w *Weights) Rows(name string) (shape []int, read func(dst []float32, rows []int) error) {
	a := w.arrays[name]
	if !a.IsMatrix() {
		return nil, nil
	}
	return slices.Clone(a.Shape), a.Gather
}

// withElements calls use with the bytes of an array. They outlive the call only if it gets a lender too.
func withElements(a array.Array, use func(data []byte, lender tensor.Lender) error) error {
	if !a.Computed() {
		defer a.Evict() // a device that took a copy has read the pages; for one that shares them this changes nothing
		return a.File.Read(func([]byte) error { return use(a.Data, a.File) })
	}
	return mapped.Scratch(a.Bytes(), func(scratch []byte) error {
		if err := a.Fill(scratch); err != nil {
			return err
		}
		return use(scratch, nil)
	})
}

// mapFile maps a file until Close, and returns the arrays that parse finds in it.
func (c *Checkpoint) mapFile(ctx context.Context, from store, name string, parse func([]byte) (array.Set, error)) (array.Set, error) {
	path, err := from.Path(ctx, name)
	if err != nil {
		return nil, err
	}
	file, arrays, err := mapArrays(path, parse)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.Join(errors.New(c.name+" is closed"), file.Close())
	}
	c.files = append(c.files, file)
	return arrays, nil
}

func mapArrays(path string, parse func([]byte) (array.Set, error)) (*mapped.File, array.Set, error) {
	file, err := mapped.Open(path)
	if err != nil {
		return nil, nil, err
	}
	var arrays array.Set
	err = file.Read(func(data []byte) (err error) {
		if err = checkNotStandIn(data); err == nil {
			arrays, err = parse(data)
		}
		file.Evict(data)
		return err
	})
	if err != nil {
		file.Close()
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	for name, a := range arrays {
		a.File = file
		arrays[name] = a
	}
	return file, arrays, nil
}
