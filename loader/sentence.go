package loader

import (
	"context"

	"github.com/wick/wick/internal/sentenceconfig"
)

// sentenceConfig returns what sentence-transformers passes to transformers, if the model is one of its own.
func (c *Checkpoint) sentenceConfig(ctx context.Context) (overrides sentenceconfig.Overrides, err error) {
	if _, err := c.ReadFile(ctx, modulesFile); err != nil {
		return overrides, optional(err)
	}
	err = sentenceconfig.Read(ctx, c, &overrides)
	return overrides, err
}

// sentenceTokenizerArgs returns the settings that rule over those of tokenizer_config.json.
func (c *Checkpoint) sentenceTokenizerArgs(ctx context.Context) (sentenceconfig.Arguments, error) {
	overrides, err := c.sentenceConfig(ctx)
	return overrides.Tokenizer, err
}
