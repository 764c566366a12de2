package tokenizer

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A wordRule is what a pre-tokenizer's name in a GGUF file stands for: the parts of the model's tokenizer.json that
// the file does not hold.
type wordRule struct {
	names      string   // separated by spaces
	patterns   []string // applied in turn; each match becomes a word
	composed   bool     // the text is first put in NFC
	wholeWords bool     // ignore_merges
}

// Pieces that the patterns share.
const (
	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	wordLead    = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	lowerWord   = wordLead + upper + `*` + lower + `+`
	upperWord   = wordLead + upper + `+` + lower + `*`
	blanks      = `\s*[\r\n]+|\s+(?!\S)|\s+`

	llama3Words = contraction + `|` + wordLead + `\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + blanks
	qwen2Words  = contraction + `|` + wordLead + `\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + blanks
	qwen35Words = contraction + `|` + wordLead + `[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|` + blanks
	tekkenWords = lowerWord + `|` + upperWord + `|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + blanks
	gpt4oWords  = lowerWord + contraction + `?|` + upperWord + contraction + `?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + blanks
	bloomWords  = ` ?[^(\s|.,!?…。，、।۔،)]+`

	deepSeek3Words = `[!-/:-@\[-\x60{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|` + blanks
	deepSeekHan    = `[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+`

	// deepSeekLetters are the letters that have case, less a few blocks that the model's own list leaves out.
	deepSeekLetters = `\s?[\p{Lu}\p{Ll}\p{Lt}-[\u10c7-\u10ff\u2d00-\u2d2d\ua7bb-\ua7ff\uab30-\uab6f` + "\U00016e40-\U0001dfff" + `]]+`
)

var wordRules = []wordRule{
	{names: "gpt-2 phi-2 roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code gigachat mellum jais " +
		"trillion granite-docling exaone4", patterns: []string{gpt2Words}},
	{names: "mpt olmo modern-bert", patterns: []string{gpt2Words}, composed: true},
	{names: "smollm starcoder refact codeshell exaone minerva-7b", patterns: []string{`\p{N}`, gpt2Words}},
	{names: "command-r", patterns: []string{`\p{N}`, gpt2Words}, composed: true},
	{names: "llama3 llama-v3 llama-bpe falcon3 falcon-h1 lfm2 glm4", patterns: []string{llama3Words}, wholeWords: true},
	{names: "dbrx smaug-bpe chatglm-bpe", patterns: []string{llama3Words}},
	{names: "qwen2 deepseek-r1-qwen", patterns: []string{qwen2Words}, composed: true},
	{names: "stablelm2 megrez hunyuan", patterns: []string{qwen2Words}},
	{names: "qwen35", patterns: []string{qwen35Words}},
	{names: "tekken pixtral", patterns: []string{tekkenWords}, wholeWords: true},
	{names: "gpt-4o llama4", patterns: []string{gpt4oWords}},
	{names: "bloom poro-chat gpt3-finnish", patterns: []string{bloomWords}},
	{names: "viking", patterns: []string{bloomWords, `\p{N}`}},
	{names: "falcon", patterns: []string{`[\p{P}$+<=>^~|\x60]+`, gpt2Words, `[0-9]{3}`}},
	{names: "deepseek-llm", patterns: []string{
		`[\r\n]`, deepSeekLetters, `\s?[!-/:-~！-／：-～‘-‟\u3000-。]+`, `(?<!\s)\s+$`, deepSeekHan, `\p{N}+`,
	}},
	{names: "deepseek-coder", patterns: []string{`[\r\n]`, `\s?\p{L}+`, `\s?\p{P}+`, deepSeekHan, `\p{N}`}},
	{names: "deepseek-v3 hunyuan-dense", patterns: []string{`\p{N}{1,3}`, `[\u4e00-\u9fa5\u3040-\u30ff]+`, deepSeek3Words}},
	{names: "default", patterns: []string{`[\p{P}$+<=>^~|]+`, gpt2Words, `\p{N}+`, `[0-9]{3}`}},
}

func findWordRule(name string) (wordRule, error) {
	if name == "" {
		return wordRule{}, errors.New("no pre-tokenizer is named, as in GGUF files from before mid-2024: use a newer conversion")
	}
	for _, rule := range wordRules {
		if slices.Contains(strings.Fields(rule.names), name) {
			return rule, nil
		}
	}
	return wordRule{}, unsupportedError{"pre-tokenizer", name}
}

func (r wordRule) normalizers() []normalizer {
	if r.composed {
		return []normalizer{unicodeForm(norm.NFC)}
	}
	return nil
}

func (r wordRule) splitters() []splitter {
	var steps []splitter
	for _, expr := range r.patterns {
		steps = append(steps, isolate(expr))
	}
	return append(steps, respell(toByteAlphabet))
}
