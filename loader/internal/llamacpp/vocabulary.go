package llamacpp

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/tokenizer"
)

const (
	tokenizerPrefix = "tokenizer.ggml."
	templateKey     = "tokenizer.chat_template"
	spaceMark       = "▁"

	tokenizerConfigFile = "tokenizer_config.json"
)

var algorithms = map[string]tokenizer.Algorithm{
	"gpt2": tokenizer.ByteLevelBPE, "gemma4": tokenizer.ByteLevelBPE, "whitespace": tokenizer.ByteLevelBPE,
	"llama": tokenizer.SentencePiece, "bert": tokenizer.WordPiece, "t5": tokenizer.Unigram,
}

// These pre-tokenizers imply a BOS, in files that do not say.
var impliesBOS = []string{
	"llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "midm-2.0", "jina-v5-nano", "lfm2", "chameleon",
	"tekken", "tekken-num3", "pixtral", "nemotron-3.5-embed",
}

// Tokenizer builds the model's tokenizer.
func (m *Model) Tokenizer() (*tokenizer.Tokenizer, error) {
	if m.Metadata[keptTokenizerKey] != nil {
		return m.keptTokenizer()
	}
	f := m.fields(tokenizerPrefix)
	kind := gguf.Get(f, "model", "")
	v := tokenizer.Vocabulary{
		Algorithm:       algorithms[kind],
		Tokens:          gguf.Get(f, "tokens", []string(nil)),
		Scores:          f.Floats("scores"),
		Merges:          gguf.Get(f, "merges", []string(nil)),
		PreTokenizer:    gguf.Get(f, "pre", ""),
		CharMap:         charMap(f),
		Compose:         gguf.Get(f, "normalizer.nfc", false),
		KeepSpaces:      !gguf.Get(f, "remove_extra_whitespaces", true),
		SingleSeparator: !gguf.Get(f, "add_sep_token", true) || m.statedArchitecture().singleSeparator,

		TrimAfterControl: m.statedArchitecture().trimsAfterControl && kind == "llama",
	}
	switch kind {
	case "gemma4":
		v.PreTokenizer = kind
	case "llama", "t5":
		v.AddSpacePrefix = gguf.Get(f, "add_space_prefix", kind == "llama")
	}
	switch v.Algorithm {
	case 0:
		return nil, gguf.Unsupported("the tokenizer model %.40q is not supported; those that are: %s",
			kind, strings.Join(slices.Sorted(maps.Keys(algorithms)), ", "))
	case tokenizer.ByteLevelBPE:
		v.AddSpacePrefix = gguf.Get(f, "metaspace.prepend_scheme", "") == "first"
	}
	v.Lowercase = gguf.Get(f, "normalizer.lowercase", kind == "bert")
	v.StripAccents = gguf.Get(f, "normalizer.strip_accents", v.Lowercase)
	v.Types = tokenTypes(f, v.Tokens)

	first, last := specialID(f, "bos"), specialID(f, "eos")
	addFirst := gguf.Get(f, "add_bos_token", v.Algorithm == tokenizer.SentencePiece || slices.Contains(impliesBOS, v.PreTokenizer))
	addFirst = addFirst || v.PreTokenizer == "gemma4" || v.PreTokenizer == "granite-embed-multi-311m" // whatever they say
	addLast := gguf.Get(f, "add_eos_token", v.Algorithm == tokenizer.Unigram)
	if v.Algorithm == tokenizer.WordPiece {
		first = f.Int("cls_token_id", f.Int("bos_token_id", slices.Index(v.Tokens, "[CLS]")))
		last = f.Int("seperator_token_id", slices.Index(v.Tokens, "[SEP]")) //nolint:misspell // GGUF's spelling
		addFirst, addLast, v.Tokens = true, true, wordPieces(v)
	}
	if addFirst && first >= 0 {
		v.Prefix = []int{first}
	}
	if addLast && last >= 0 {
		v.Suffix = []int{last}
	}
	if f.Err != nil {
		return nil, f.Err
	}
	return tokenizer.New(v)
}

func charMap(f *gguf.Fields) (table []byte) {
	const key = "precompiled_charsmap"
	signed, ok := f.Metadata[f.Prefix+key].([]int8)
	if !ok {
		return gguf.Get(f, key, table)
	}
	for _, b := range signed {
		table = append(table, byte(b))
	}
	return table
}

// tokenTypes mends the marker of a turn's end where a converter took it for text, as llama.cpp does.
func tokenTypes(f *gguf.Fields, tokens []string) (types []tokenizer.TokenType) {
	for _, kind := range f.Ints("token_type") {
		types = append(types, tokenizer.TokenType(kind))
	}
	for id, token := range tokens[:min(len(tokens), len(types))] {
		endsTurn := (strings.HasPrefix(token, "<|") || token == "<end_of_turn>") && slices.Contains(stopTokens, token)
		if endsTurn && types[id] == tokenizer.NormalToken {
			types[id] = tokenizer.ControlToken
		}
	}
	return types
}

// wordPieces restores BERT's spelling. GGUF marks the tokens that start a word, not those that continue one.
func wordPieces(v tokenizer.Vocabulary) []string {
	pieces := make([]string, len(v.Tokens))
	for id, token := range v.Tokens {
		piece, starts := strings.CutPrefix(token, spaceMark)
		special := id < len(v.Types) && v.Types[id] != tokenizer.NormalToken
		if !starts && !special && (!strings.HasPrefix(token, "[") || !strings.HasSuffix(token, "]")) {
			piece = "##" + piece
		}
		pieces[id] = piece
	}
	return pieces
}

// specialID returns the id of a token such as "bos", or -1. SentencePiece has defaults.
func specialID(f *gguf.Fields, role string) int {
	fallback := -1
	if gguf.Get(f, "model", "") == "llama" {
		fallback = slices.Index([]string{"unknown", "bos", "eos"}, role)
	}
	return f.Int(role+"_token_id", fallback)
}

// specialRoles maps transformers' names for special tokens to GGUF's.
var specialRoles = map[string]string{
	"bos_token": "bos", "eos_token": "eos", "unk_token": "unknown", "pad_token": "padding", "mask_token": "mask",
	"sep_token": "seperator", //nolint:misspell // GGUF's spelling
}

func (m *Model) tokenizerConfig() (object, error) {
	f, top := m.fields(tokenizerPrefix), m.fields("")
	config, tokens := object{}, gguf.Get(f, "tokens", []string(nil))
	for name, role := range specialRoles {
		if id := specialID(f, role); 0 <= id && id < len(tokens) {
			config[name] = tokens[id]
		}
	}
	if m.isPromptedReranker() {
		config["chat_template"] = rerankTemplate(gguf.Get(top, rerankTemplateKey, ""))
	} else if toolKey := templateKey + ".tool_use"; top.Has(toolKey) {
		config["chat_template"] = []object{
			{"name": "default", "template": gguf.Get(top, templateKey, "")},
			{"name": "tool_use", "template": gguf.Get(top, toolKey, "")},
		}
	} else if top.Has(templateKey) {
		config["chat_template"] = gguf.Get(top, templateKey, "")
	}
	return config, cmp.Or(f.Err, top.Err)
}
