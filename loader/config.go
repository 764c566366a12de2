package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

const configFile = "config.json"

// Config returns the model's config.json. For a GGUF model it is made from the file's metadata, which is read without
// downloading the weights.
func (c *Checkpoint) Config(ctx context.Context) ([]byte, error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	data, err := c.ReadFile(ctx, configFile)
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrOffline) && !c.gguf {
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

// versionedConfig returns the file that takes a config.json's place in transformers 5, if it names one.
func versionedConfig(config []byte) (name string) {
	var fields struct {
		Files []string `json:"configuration_files"` // like config.4.0.0.json
	}
	_ = json.Unmarshal(config, &fields) // Config reports a bad file.
	for _, file := range slices.Sorted(slices.Values(fields.Files)) {
		var major int
		if _, err := fmt.Sscanf(file, "config.%d.", &major); err == nil && major <= 5 {
			name = file
		}
	}
	return name
}
