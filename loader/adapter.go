package loader

import (
	"context"
	"errors"
	"path"

	"github.com/wick/wick/loader/internal/lora"
)

const (
	adapterConfigFile  = "adapter_config.json"
	adapterWeightsFile = "adapter_model.safetensors"
	adapterPickleFile  = "adapter_model.bin"
)

// adapterName returns the adapter that was asked for or else, as transformers does, one in the model's folder.
func (c *Checkpoint) adapterName(ctx context.Context) string {
	if c.options.adapter != "" || c.repo != nil || c.file != "" || !c.store.Has(ctx, adapterConfigFile) {
		return c.options.adapter
	}
	if c.store.Has(ctx, adapterWeightsFile) || c.store.Has(ctx, adapterPickleFile) {
		return c.name
	}
	return ""
}

// readAdapter maps the adapter in a folder or on the hub, until c is closed.
func (c *Checkpoint) readAdapter(ctx context.Context, name string) (*lora.Adapter, error) {
	files, err := Open(ctx, name, func(o *options) {
		o.progress, o.warn, o.offline = c.options.progress, c.options.warn, c.options.offline
	})
	if err != nil {
		return nil, err
	}
	if err := files.resolve(ctx); err != nil {
		return nil, err
	}
	if files.gguf {
		return nil, errors.New("adapters in GGUF are not supported; name the folder that PEFT saved")
	}
	config, err := files.ReadFile(ctx, adapterConfigFile)
	if err != nil {
		return nil, err
	}
	dir := path.Dir(files.file)
	file, err := firstPresent(ctx, files.store, path.Join(dir, adapterWeightsFile), path.Join(dir, adapterPickleFile))
	if err != nil {
		return nil, err
	}
	tensors, err := c.mapTensors(ctx, files.store, file)
	if err != nil {
		return nil, err
	}
	return lora.New(config, tensors)
}
