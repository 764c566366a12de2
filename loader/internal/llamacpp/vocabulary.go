package llamacpp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/tokenizer"
)

const (
	tokenizerPrefix = "tokenizer.ggml."
	templateKey     = "tokenizer.chat_template"
	spaceMark       = "▁"
)

var algorithms = map[string]tokenizer.Algorithm{
	"gpt2": tokenizer.ByteLevelBPE, "llama": tokenizer.SentencePiece, "bert": tokenizer.WordPiece, "t5": tokenizer.Unigram,
}

// These pre-tokenizers imply a BOS, in files that do not say.
var impliesBOS = []string{"llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "pixtral", "lfm2", "tekken"}

// Tokenizer builds the model's tokenizer.
func (m *Model) Tokenizer() (*tokenizer.Tokenizer, error) {
	f := m.fields(tokenizerPrefix)
	kind := gguf.Get(f, "model", "")
	v := tokenizer.Vocabulary{
		Algorithm:    algorithms[kind],
		Tokens:       gguf.Get(f, "tokens", []string(nil)),
		Scores:       gguf.Get(f, "scores", []float32(nil)),
		Merges:       gguf.Get(f, "merges", []string(nil)),
		PreTokenizer: gguf.Get(f, "pre", ""),
		CharMap:      gguf.Get(f, "precompiled_charsmap", []byte(nil)),
		Lowercase:    gguf.Get(f, "normalizer.lowercase", true),

		TrimAfterControl: m.Metadata["general.architecture"] == "phi3" && kind == "llama",
	}
	if v.Algorithm == 0 {
		return nil, fmt.Errorf("the tokenizer model %.40q is not supported; those that are: gpt2, llama, bert, t5", kind)
	}
	v.StripAccents = gguf.Get(f, "normalizer.strip_accents", v.Lowercase)
	v.AddSpacePrefix = gguf.Get(f, "add_space_prefix", v.Algorithm == tokenizer.SentencePiece)
	for _, kind := range f.Ints("token_type") {
		v.Types = append(v.Types, tokenizer.TokenType(kind))
	}

	first, last := specialID(f, "bos"), specialID(f, "eos")
	addFirst := gguf.Get(f, "add_bos_token", v.Algorithm == tokenizer.SentencePiece || slices.Contains(impliesBOS, v.PreTokenizer))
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
	if toolKey := templateKey + ".tool_use"; top.Has(toolKey) {
		config["chat_template"] = []object{
			{"name": "default", "template": gguf.Get(top, templateKey, "")},
			{"name": "tool_use", "template": gguf.Get(top, toolKey, "")},
		}
	} else if top.Has(templateKey) {
		config["chat_template"] = gguf.Get(top, templateKey, "")
	}
	return config, cmp.Or(f.Err, top.Err)
}

// GGUF has room for few stop tokens and converters fill in fewer, so llama.cpp also knows these by their spelling.
var stopTokens = []string{"<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<end_of_turn>", "<|endoftext|>", "<|end_of_text|>"}

var stopRoles = []string{"eos", "eot", "eom"}

const samplingPrefix = "general.sampling."

func (m *Model) generationConfig() (object, error) {
	f, sampling := m.fields(tokenizerPrefix), m.fields(samplingPrefix)
	stops := []int{}
	for _, role := range stopRoles {
		if id := specialID(f, role); id >= 0 {
			stops = append(stops, id)
		}
	}
	for id, token := range gguf.Get(f, "tokens", []string(nil)) {
		if slices.Contains(stopTokens, token) {
			stops = append(stops, id)
		}
	}
	config := object{"eos_token_id": stops}
	for key, name := range map[string]string{"temp": "temperature", "top_p": "top_p", "min_p": "min_p", "penalty_repeat": "repetition_penalty"} {
		if sampling.Has(key) {
			config[name] = sampling.Float(key, 0)
		}
	}
	if sampling.Has("top_k") {
		config["top_k"] = sampling.Int("top_k", 0)
	}
	config["do_sample"] = slices.ContainsFunc([]string{"temp", "top_k", "top_p", "min_p"}, sampling.Has)
	return config, cmp.Or(f.Err, sampling.Err)
}
