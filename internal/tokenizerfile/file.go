// Package tokenizerfile reads the files that describe a tokenizer, and reduces them to the one tokenizer.json that
// transformers' AutoTokenizer would build from them.
package tokenizerfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// A File is a tokenizer.json. The stages around the model are left as JSON.
type File struct {
	Added         []AddedToken    `json:"added_tokens"`
	Normalizer    json.RawMessage `json:"normalizer"`
	PreTokenizer  json.RawMessage `json:"pre_tokenizer"`
	Model         Model           `json:"model"`
	PostProcessor json.RawMessage `json:"post_processor"`
	Decoder       json.RawMessage `json:"decoder"`
	Padding       *struct {
		Token string `json:"pad_token"`
	} `json:"padding,omitempty"`
	Truncation struct{ Direction string } `json:"truncation,omitzero"`

	Infilling *Infilling `json:"wick_infilling,omitempty"` // Wick's own key, so that a saved copy keeps it

	Source string `json:"-"` // the name of the file that the vocabulary comes from

	// These are transformers' settings, so only [Settings.File] sets them.
	KeepsEnd           bool `json:"-"` // a text that is too long loses its start
	SplitSpecialTokens bool `json:"-"`
	CleanUpSpaces      bool `json:"-"`
}

// Infilling has Code Llama's tokens for a text with a gap: the one that marks it, and those that announce each part.
type Infilling struct{ Gap, Prefix, Suffix, Middle string }

// An AddedToken is matched whole, before the text is split into words.
type AddedToken struct {
	ID         int    `json:"id"`
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	Normalized bool   `json:"normalized"`  // matched after normalisation instead of before
	SingleWord bool   `json:"single_word"` // not matched inside a word
	StripLeft  bool   `json:"lstrip"`      // swallows the white space before it
	StripRight bool   `json:"rstrip"`      // and after it
}

// Parse reads a tokenizer.json as the tokenizers library does.
func Parse(data []byte) (*File, error) { return parse(data, parseRustScore) }

func parse(data []byte, parseScore func(string) (float64, error)) (*File, error) {
	f := &File{Source: tokenizerFile}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), f); err != nil {
		return nil, err
	}
	return f, f.Model.decode(parseScore)
}

// JSON returns the file as a tokenizer.json.
func (f *File) JSON() ([]byte, error) {
	whole := *f
	whole.Padding, whole.Truncation.Direction = nil, "" // only a part of each has been read
	if err := whole.Model.encode(); err != nil {
		return nil, err
	}
	return json.Marshal(whole)
}

// An object is a stage of a tokenizer, or a part of one, on its way to being JSON.
type object map[string]any

func (o object) json() json.RawMessage {
	data, _ := json.Marshal(o) // it holds only plain values
	return data
}

// An unsupportedError explains what is missing for a tokenizer to load.
type unsupportedError string

func unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

// in names the file that an error is about.
func in(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
