package loader

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/wick/wick/loader/internal/lora"
	"github.com/wick/wick/loader/internal/safetensors"
)

const (
	adapterConfigFile  = "adapter_config.json"
	adapterWeightsFile = "adapter_model.safetensors"
)

// readAdapter maps the adapter in a folder or on the hub, until c is closed.
func (c *Checkpoint) readAdapter(ctx context.Context, name string) (*lora.Adapter, error) {
	files, err := Open(ctx, name, Progress(c.options.progress))
	if err != nil {
		return nil, err
	}
	if files.gguf {
		return nil, errors.New("adapters in GGUF are not supported; name the folder that PEFT saved")
	}
	config, err := files.ReadFile(ctx, adapterConfigFile)
	if err != nil {
		return nil, err
	}
	tensors, err := c.mapFile(ctx, files.store, path.Join(path.Dir(files.file), adapterWeightsFile), safetensors.Parse)
	if errors.Is(err, fs.ErrNotExist) && files.store.Has(ctx, "adapter_model.bin") {
		return nil, errors.New("adapter_model.bin is a PyTorch pickle, which Wick does not read; save the adapter again with a recent PEFT")
	}
	if err != nil {
		return nil, err
	}
	return lora.New(config, tensors)
}
