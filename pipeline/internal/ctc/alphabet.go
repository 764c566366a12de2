package ctc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// An Alphabet is what transformers' Wav2Vec2CTCTokenizer needs to turn ids into text.
type Alphabet struct {
	symbols map[int]string
	settings
}

type settings struct {
	Class     string        `json:"tokenizer_class"`
	Blank     token         `json:"pad_token"`
	Unknown   token         `json:"unk_token"`
	Delimiter token         `json:"word_delimiter_token"`
	Space     string        `json:"replace_word_delimiter_char"`
	Lower     bool          `json:"do_lower_case"`
	CleanUp   bool          `json:"clean_up_tokenization_spaces"`
	Language  string        `json:"target_lang"`
	Added     map[int]token `json:"added_tokens_decoder"`
}

// A token is saved as a string, or as an object with its content.
type token string

// UnmarshalJSON reads either form.
func (t *token) UnmarshalJSON(data []byte) error {
	if !strings.HasPrefix(string(data), "{") {
		return json.Unmarshal(data, (*string)(t))
	}
	return json.Unmarshal(data, &struct{ Content *string }{(*string)(t)})
}

// ReadAlphabet reads vocab.json and the files beside it. read decodes one by its name.
func ReadAlphabet(read func(name string, into any) error) (*Alphabet, error) {
	a := &Alphabet{map[int]string{}, settings{Blank: "<pad>", Unknown: "<unk>", Delimiter: "|", Space: " "}}
	optional := func(name string, into any) error {
		if err := read(name, into); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	var vocabulary json.RawMessage
	var added map[string]int
	err := cmp.Or(read("vocab.json", &vocabulary), optional("tokenizer_config.json", &a.settings))
	if err == nil && a.Added == nil { // as older versions save them
		err = cmp.Or(optional("special_tokens_map.json", &a.settings), optional("added_tokens.json", &added))
	}
	if err != nil {
		return nil, err
	}
	if a.Class != "" && a.Class != "Wav2Vec2CTCTokenizer" && a.Class != "Wav2Vec2Tokenizer" {
		return nil, fmt.Errorf("tokenizer_config.json: %w: tokenizer_class %.60q", errors.ErrUnsupported, a.Class)
	}
	ids, err := a.parse(vocabulary)
	for id, symbol := range a.Added {
		a.symbols[id] = string(symbol)
	}
	for _, table := range []map[string]int{added, ids} {
		for symbol, id := range table {
			a.symbols[id] = symbol
		}
	}
	return a, err
}

// parse takes the language's own table, if the file has one for each.
func (a *Alphabet) parse(vocabulary []byte) (ids map[string]int, err error) {
	var byLanguage map[string]map[string]int
	if a.Language == "" {
		err = json.Unmarshal(vocabulary, &ids)
	} else if err = json.Unmarshal(vocabulary, &byLanguage); err == nil {
		ids = byLanguage[a.Language]
	}
	if err != nil || len(ids) == 0 {
		return nil, errors.New("vocab.json must give each symbol's id, under the target_lang of tokenizer_config.json " +
			"if there is one")
	}
	return ids, nil
}

func (a *Alphabet) symbol(id int) string {
	if symbol, ok := a.symbols[id]; ok {
		return symbol
	}
	return string(a.Unknown)
}

func (a *Alphabet) isBlank(id int) bool     { return a.symbol(id) == string(a.Blank) }
func (a *Alphabet) isDelimiter(id int) bool { return a.symbol(id) == string(a.Delimiter) }

var cleanUp = strings.NewReplacer(" .", ".", " ?", "?", " !", "!", " ,", ",",
	" n't", "n't", " 'm", "'m", " 's", "'s", " 've", "'ve", " 're", "'re")

// spell returns the text of a word's letters, after a space unless it goes on from the text before.
func (a *Alphabet) spell(ids []int, spaced bool) string {
	var word strings.Builder
	if spaced {
		word.WriteString(a.Space)
	}
	for _, id := range ids {
		word.WriteString(a.symbol(id))
	}
	text := word.String()
	if a.Lower {
		text = strings.ToLower(text)
	}
	if a.CleanUp {
		text = cleanUp.Replace(text)
	}
	return text
}
