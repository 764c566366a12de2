package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Parse builds a tokenizer from the contents of a Hugging Face tokenizer.json. A component that it does not
// implement is refused by name, with an error that wraps [errors.ErrUnsupported].
func Parse(tokenizerJSON []byte) (*Tokenizer, error) {
	t, err := parse(bytes.TrimPrefix(tokenizerJSON, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return t, nil
}

func parse(data []byte) (*Tokenizer, error) {
	var file struct {
		Added     []addedToken   `json:"added_tokens"`
		Normalize *normalizerDef `json:"normalizer"`
		Split     *splitterDef   `json:"pre_tokenizer"`
		Model     modelDef       `json:"model"`
		Frame     *frameDef      `json:"post_processor"`
		Spelling  *spellingDef   `json:"decoder"`
	}
	err := json.Unmarshal(data, &file)
	if err != nil {
		return nil, err
	}
	t := new(Tokenizer)
	if t.vocab, t.model, err = file.Model.build(); err != nil {
		return nil, err
	}
	if t.normalizers, err = file.Normalize.build(); err != nil {
		return nil, err
	}
	if t.splitters, err = file.Split.build(); err != nil {
		return nil, err
	}
	t.losses.known = true
	t.losses.addNormalizer(file.Normalize)
	t.losses.addSplitter(file.Split)
	if err = t.addTokens(file.Added); err != nil {
		return nil, err
	}
	t.single, t.pair = bareFrames()
	if err = file.Frame.apply(t); err != nil {
		return nil, err
	}
	if t.spelling, err = file.Spelling.build(); err != nil {
		return nil, err
	}
	return t, nil
}

// An unsupportedError refuses a component by name.
type unsupportedError struct{ kind, name string }

func (e unsupportedError) Error() string {
	return fmt.Sprintf("the %s %q is not supported", e.kind, e.name)
}

func (unsupportedError) Unwrap() error { return errors.ErrUnsupported }
