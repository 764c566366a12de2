package loader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/wick/wick/tokenizer"
)

// Tokenizer returns the model's tokenizer. It needs no safetensors weights.
func (c *Checkpoint) Tokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	return c.tokenizer.get(func() (*tokenizer.Tokenizer, error) {
		if c.gguf {
			return c.ggufTokenizer(ctx)
		}
		data, err := c.ReadFile(ctx, "tokenizer.json")
		if errors.Is(err, fs.ErrNotExist) {
			return c.wordPieceTokenizer(ctx, err)
		}
		if err != nil {
			return nil, err
		}
		t, err := tokenizer.Parse(data)
		return t, c.named(err)
	})
}

// wordPieceTokenizer builds the tokenizer of an older BERT checkpoint, which has only vocab.txt.
func (c *Checkpoint) wordPieceTokenizer(ctx context.Context, noTokenizer error) (*tokenizer.Tokenizer, error) {
	data, err := c.ReadFile(ctx, "vocab.txt")
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := c.Config(ctx); err != nil { // then the model itself is wrong, and this error says more
			return nil, err
		}
		return nil, fmt.Errorf("%w; transformers writes one with AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)", noTokenizer)
	}
	if err != nil {
		return nil, err
	}
	settings := struct {
		Lowercase    bool  `json:"do_lower_case"`
		StripAccents *bool `json:"strip_accents"`
	}{Lowercase: true}
	if err := optional(c.readJSON(ctx, tokenizerConfigFile, &settings)); err != nil {
		return nil, err
	}
	v := tokenizer.Vocabulary{Algorithm: tokenizer.WordPiece, Lowercase: settings.Lowercase, StripAccents: settings.Lowercase}
	if settings.StripAccents != nil {
		v.StripAccents = *settings.StripAccents
	}
	for line := range strings.Lines(string(data)) {
		id, token, kind := len(v.Tokens), strings.TrimRight(line, "\r\n"), tokenizer.ControlToken
		switch token {
		case "[CLS]":
			v.Prefix = []int{id}
		case "[SEP]":
			v.Suffix = []int{id}
		case "[UNK]":
			kind = tokenizer.UnknownToken
		case "[PAD]", "[MASK]":
		default:
			kind = tokenizer.NormalToken
		}
		v.Tokens, v.Types = append(v.Tokens, token), append(v.Types, kind)
	}
	if v.Prefix == nil || v.Suffix == nil {
		return nil, fmt.Errorf("%s: there is no tokenizer.json, and vocab.txt lacks BERT's [CLS] and [SEP]", c.name)
	}
	t, err := tokenizer.New(v)
	return t, c.named(err)
}

const tokenizerConfigFile = "tokenizer_config.json"

type tokenizerSettings struct {
	special  map[string]string // by role, such as "eos_token"
	template json.RawMessage   // a string or a list of named templates
}

func (c *Checkpoint) tokenizerSettings(ctx context.Context) (tokenizerSettings, error) {
	var fields map[string]json.RawMessage
	if err := optional(c.readJSON(ctx, tokenizerConfigFile, &fields)); err != nil {
		return tokenizerSettings{}, err
	}
	// As in transformers, special_tokens_map.json counts only for files from before added_tokens_decoder.
	if fields["added_tokens_decoder"] == nil {
		if err := optional(c.readJSON(ctx, "special_tokens_map.json", &fields)); err != nil {
			return tokenizerSettings{}, err
		}
	}
	settings := tokenizerSettings{special: map[string]string{}, template: fields["chat_template"]}
	for role, value := range fields {
		var token struct{ Content string } // a token is a string, or an object with flags
		if strings.HasSuffix(role, "_token") && (json.Unmarshal(value, &token.Content) == nil || json.Unmarshal(value, &token) == nil) && token.Content != "" {
			settings.special[role] = token.Content
		}
	}
	return settings, nil
}
