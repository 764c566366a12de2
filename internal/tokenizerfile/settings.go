package tokenizerfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	tokenizerFile     = "tokenizer.json"
	configFile        = "tokenizer_config.json"
	specialTokensFile = "special_tokens_map.json"
	addedTokensFile   = "added_tokens.json"
	modelConfigFile   = "config.json"
)

// Settings are what a checkpoint's side files say about its tokenizer.
type Settings struct {
	readFile      func(name string) ([]byte, error)
	tokenizerJSON func() ([]byte, error)
	options
	overrides map[string]json.RawMessage
	model     modelConfig
	class     *class
	specials  specialTokens
}

// options are the keys of tokenizer_config.json, but for those that name special tokens.
type options struct {
	Class    string           `json:"tokenizer_class"`
	AutoMap  json.RawMessage  `json:"auto_map"`
	Versions []string         `json:"fast_tokenizer_files"`
	Added    map[int]tokenDef `json:"added_tokens_decoder"`

	Lowercase      *bool `json:"do_lower_case"`
	StripAccents   *bool `json:"strip_accents"`
	Ideographs     *bool `json:"tokenize_chinese_chars"`
	AddPrefixSpace *bool `json:"add_prefix_space"`
	TrimOffsets    *bool `json:"trim_offsets"`
	Legacy         *bool `json:"legacy"`
	AddBOS         *bool `json:"add_bos_token"`
	AddEOS         *bool `json:"add_eos_token"`
	ExtraIDs       *int  `json:"extra_ids"`
	FixMistral     bool  `json:"fix_mistral_regex"`

	UnknownID        *int `json:"unk_id"`
	KeepAccents      bool `json:"keep_accents"`
	SplitPunctuation bool `json:"split_by_punct"`

	SeparateVocabularies bool `json:"separate_vocabs"`

	Language   string `json:"language"`
	Task       string `json:"task"`
	Timestamps bool   `json:"predict_timestamps"`

	TruncationSide string `json:"truncation_side"`

	SplitSpecial bool `json:"split_special_tokens"`
	CleanUp      bool `json:"clean_up_tokenization_spaces"`
	CleanUpBPE   bool `json:"clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"`

	ChatTemplate json.RawMessage `json:"chat_template"` // a string or a list of named templates
	SanitizeChat bool            `json:"sanitize_control_tokens"`
}

// modelConfig is what config.json has to say.
type modelConfig struct {
	Type    string `json:"model_type"`
	Class   string `json:"tokenizer_class"`
	Version string `json:"transformers_version"`
}

// on reads a switch that the files may leave out.
func on(flag *bool, byDefault bool) bool { return *cmp.Or(flag, &byDefault) }

// ReadSettings reads the side files, all of which are optional. readFile must give an error that matches
// [fs.ErrNotExist] for a file that the model lacks. overrides are laid over tokenizer_config.json, as the arguments of
// AutoTokenizer.from_pretrained are.
func ReadSettings(readFile func(name string) ([]byte, error), overrides map[string]json.RawMessage) (*Settings, error) {
	s := &Settings{overrides: overrides}
	s.readFile = func(name string) ([]byte, error) {
		data, err := readFile(name)
		return bytes.TrimPrefix(data, []byte("\ufeff")), err
	}
	s.tokenizerJSON = sync.OnceValues(func() ([]byte, error) { return s.readFile(s.tokenizerName()) })
	if _, err := s.readJSON(modelConfigFile, &s.model); err != nil {
		return nil, err
	}
	if err := s.readOptions(configFile); err != nil {
		return nil, err
	}
	// special_tokens_map.json counts only beside settings from before added_tokens_decoder.
	if s.Added == nil {
		if err := s.readOptions(specialTokensFile); err != nil {
			return nil, err
		}
	}
	arguments, err := json.Marshal(overrides)
	if err == nil {
		err = cmp.Or(decode(arguments, &s.options), s.specials.read(arguments, false))
	}
	if err != nil {
		return nil, in("the tokenizer's arguments", err)
	}
	s.class, err = s.chooseClass()
	return s, err
}

func (s *Settings) readOptions(name string) error {
	data, err := s.readJSON(name, &s.options)
	if err != nil || data == nil {
		return err
	}
	return in(name, s.specials.read(data, name == specialTokensFile))
}

// readJSON returns no data for a file that is absent.
func (s *Settings) readJSON(name string, into any) ([]byte, error) {
	data, err := s.readFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return data, in(name, decode(data, into))
}

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be of type %s", cmp.Or(wrong.Field, "the contents"), wrong.Value)
	}
	return err
}

// tokenizerName chooses among files named tokenizer.VERSION.json the newest that transformers 5 reads.
func (s *Settings) tokenizerName() string {
	name := tokenizerFile
	for _, file := range slices.Sorted(slices.Values(s.Versions)) {
		version, ok := strings.CutPrefix(file, "tokenizer.")
		if ok && version < "6" && !strings.ContainsAny(file, `/\`) {
			name = file
		}
	}
	return name
}

// SpecialTokens returns the tokens that have a role, by its name, such as "eos_token". Call it or File, not both.
func (s *Settings) SpecialTokens() (map[string]string, error) {
	if s.class == asWritten && !s.specials.mentions("bos_token", "eos_token", "unk_token") {
		// Only an older vocabulary's file can name more. Whoever needs the vocabulary will hear what is wrong with it.
		if _, err := s.tokenizerJSON(); errors.Is(err, fs.ErrNotExist) {
			_, _ = s.File()
		} else if err != nil {
			return nil, err
		}
	}
	return s.tokensByRole(), nil
}

func (s *Settings) tokensByRole() map[string]string {
	tokens := map[string]string{}
	for _, named := range s.namedTokens() {
		tokens[named.role] = named.Content
	}
	maps.DeleteFunc(tokens, func(_, content string) bool { return content == "" })
	return tokens
}

// CheckChat refuses the setting that changes how a conversation is encoded.
func (s *Settings) CheckChat() error {
	if !s.SanitizeChat {
		return nil
	}
	return unsupported("sanitize_control_tokens in %s is not supported: a control token that a message spells out "+
		"would stay one; remove the key to accept that", configFile)
}
