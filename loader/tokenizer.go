package loader

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/wick/wick/internal/tokenizerfile"
	"github.com/wick/wick/tokenizer"
)

const tokenizerConfigFile = "tokenizer_config.json"

// Tokenizer returns the model's tokenizer, as [tokenizer.Load] reads it. It needs no safetensors weights.
func (c *Checkpoint) Tokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	return c.tokenizer.get(func() (*tokenizer.Tokenizer, error) {
		if err := c.resolve(ctx); err != nil {
			return nil, err
		}
		if c.gguf {
			return c.ggufTokenizer(ctx)
		}
		t, err := withTokenizerFiles(ctx, c, tokenizer.Load)
		if errors.Is(err, fs.ErrNotExist) {
			if _, err := c.Config(ctx); err != nil { // then the model itself is wrong, and this error says more
				return nil, err
			}
		}
		return t, err
	})
}

// tokenizerFile returns the tokenizer.json that the model's files amount to.
func (c *Checkpoint) tokenizerFile(ctx context.Context) (*tokenizerfile.File, error) {
	settings, err := withTokenizerFiles(ctx, c, tokenizerfile.ReadSettings)
	if err != nil {
		return nil, err
	}
	return settings.File()
}

type tokenizerSettings struct {
	special  map[string]string // by role, such as "eos_token"
	template json.RawMessage   // a string or a list of named templates
	noChat   error             // why no template can be used, or nil
}

func (c *Checkpoint) tokenizerSettings(ctx context.Context) (tokenizerSettings, error) {
	s, err := withTokenizerFiles(ctx, c, tokenizerfile.ReadSettings)
	if err != nil {
		return tokenizerSettings{}, err
	}
	settings := tokenizerSettings{template: s.ChatTemplate, noChat: c.named(s.CheckChat())}
	settings.special, err = s.SpecialTokens()
	return settings, err
}

// fetchTokenizer reads each file that the tokenizer is made of. One that Wick cannot use is no error.
func (c *Checkpoint) fetchTokenizer(ctx context.Context) (failed error) {
	settings, err := tokenizerfile.ReadSettings(func(name string) ([]byte, error) {
		data, err := c.ReadFile(ctx, name)
		failed = cmp.Or(failed, optional(err))
		return data, err
	}, nil)
	if err == nil {
		_, _ = settings.File()
	}
	return failed
}

// withTokenizerFiles calls load with the model's files, and makes sure that its error names the model once.
func withTokenizerFiles[T any](
	ctx context.Context, c *Checkpoint, load func(func(string) ([]byte, error), map[string]json.RawMessage) (T, error),
) (loaded T, err error) {
	overrides, err := c.sentenceTokenizerArgs(ctx)
	if err != nil {
		return loaded, err
	}
	var named []error
	loaded, err = load(func(name string) ([]byte, error) {
		data, err := c.readTokenizerFile(ctx, name)
		if err != nil {
			named = append(named, err)
		}
		return data, err
	}, overrides)
	if slices.ContainsFunc(named, func(cause error) bool { return errors.Is(err, cause) }) {
		return loaded, err
	}
	return loaded, c.named(err)
}

func (c *Checkpoint) readTokenizerFile(ctx context.Context, name string) ([]byte, error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	if c.gguf && name != tokenizerConfigFile { // its metadata is complete, so no class may add to it
		return nil, fs.ErrNotExist
	}
	data, err := c.ReadFile(ctx, name)
	sideFiles := []string{configFile, tokenizerConfigFile, "special_tokens_map.json", "added_tokens.json"}
	if err == nil && slices.Contains(sideFiles, name) {
		err = c.decode(name, data, &struct{}{}) // for an error that gives the line
	}
	return data, err
}
