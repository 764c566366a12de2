package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/lora"
	"github.com/wick/wick/loader/internal/safetensors"
)

const (
	adapterConfigFile  = "adapter_config.json"
	adapterWeightsFile = "adapter_model.safetensors"
)

// loadAdapter returns the adapter that the options name, or nil.
func (c *Checkpoint) loadAdapter(ctx context.Context) (*lora.Adapter, error) {
	name := c.options.adapter
	if name == "" {
		return nil, nil
	}
	return c.adapter.get(func() (*lora.Adapter, error) {
		adapter, err := c.readAdapter(ctx, name)
		if err != nil {
			// Not wrapped: the adapter's missing file must not pass for an optional one of the model.
			return nil, fmt.Errorf("LoRA adapter %s: %v", name, err) //nolint:errorlint // see above
		}
		return adapter, nil
	})
}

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

func (c *Checkpoint) adaptConfig(ctx context.Context, config []byte) ([]byte, error) {
	adapter, err := c.loadAdapter(ctx)
	if err != nil {
		return nil, err
	}
	if adapter == nil || !adapter.Unties() {
		return config, nil
	}
	fields := map[string]json.RawMessage{}
	if err := json.Unmarshal(config, &fields); err != nil {
		return nil, err
	}
	if fields == nil {
		return config, nil
	}
	fields["tie_word_embeddings"] = json.RawMessage("false")
	if text := fields["text_config"]; text != nil {
		if fields["text_config"], err = c.adaptConfig(ctx, text); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}

func (c *Checkpoint) adaptWeights(ctx context.Context, weights array.Set) error {
	adapter, err := c.loadAdapter(ctx)
	if adapter == nil {
		return err
	}
	if err := adapter.Merge(weights); err != nil {
		return fmt.Errorf("LoRA adapter %s: %w", c.options.adapter, err)
	}
	return nil
}
