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
	names      string              // separated by spaces
	alphabet   alphabet            // how the vocabulary spells text
	composed   bool                // the text is first put in NFC
	rewrites   func() []normalizer // any other changes to the text
	cuts       func() []splitter   // any splitters that come before the patterns
	patterns   []string            // applied in turn; each match becomes a word
	wholeWords bool                // ignore_merges

	keepsUnknown bool // plainText: a character that has no token becomes the unknown token, and is not dropped
}

// An alphabet is a way of spelling text in the tokens of a BPE vocabulary.
type alphabet int

const (
	byteLevel  alphabet = iota // GPT-2's character for each byte
	spaceMarks                 // SentencePiece's: spaceMark for a space, and tokens such as <0x0A> for unknown characters
	plainText
)

var wordRules = []wordRule{
	{names: "gpt-2 phi-2 roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code gigachat mellum jais " +
		"trillion granite-docling exaone4 a.x-4.0", patterns: []string{gpt2Words}},
	{names: "mpt olmo modern-bert", patterns: []string{gpt2Words}, composed: true},
	{names: "smollm starcoder refact codeshell exaone minerva-7b mellum2", patterns: []string{`\p{N}`, gpt2Words}},
	{names: "command-r", patterns: []string{`\p{N}`, gpt2Words}, composed: true},
	{names: "falcon", patterns: []string{`[\p{P}$+<=>^~|\x60]+`, gpt2Words, `[0-9]{3}`}},
	{names: "default", patterns: []string{`[\p{P}$+<=>^~|]+`, gpt2Words, `\p{N}+`, `[0-9]{3}`}},
	{names: "chameleon", patterns: []string{
		`<sentinel:[0-9]+>`, `IMGIMG[A-I]{1,4}Z`, `[\t\n]| {4}| {2}`, `\p{N}`, `[\p{P}!-/:-@\[-\x60{-~]`, gpt2Words,
	}},

	{names: "llama3 llama-v3 llama-bpe falcon3 falcon-h1 lfm2 glm4 glm5 midm-2.0 jina-v5-nano",
		patterns: []string{llama3Words}, wholeWords: true},
	{names: "dbrx smaug-bpe chatglm-bpe", patterns: []string{llama3Words}},
	{names: "minicpm5", patterns: []string{`\p{N}{1,3}`, llama3Words}, wholeWords: true},
	{names: "jais-2", patterns: []string{jais2Words}},
	{names: "k2-horizon", patterns: []string{horizonWords}},
	{names: "kimi-k2", patterns: []string{kimiWords}},

	{names: "qwen2 deepseek-r1-qwen", patterns: []string{qwen2Words}, composed: true},
	{names: "stablelm2 megrez hunyuan kormo f2llmv2 domyn-edge solar-open grok-2 bailingmoe bailingmoe2 llada-moe",
		patterns: []string{qwen2Words}},
	{names: "qwen35", patterns: []string{qwen35Words}},
	{names: "laguna", patterns: []string{lines, qwen2Words}},
	{names: "seed-coder", patterns: []string{seedWords}},
	{names: "ufakzeka", patterns: []string{letters + `\p{N}|` + signs + blanks}},
	{names: "exaone-moe", patterns: []string{exaoneWords}},

	{names: "tekken pixtral", patterns: []string{tekkenWords}, wholeWords: true},
	{names: "nemotron-3.5-embed", rewrites: unshieldBrackets, patterns: []string{tekkenWords}, wholeWords: true},
	{names: "tekken-num3", patterns: []string{lowerWord + `|` + upperWord + `|` + thousands + `|` + pathSigns + blanks}, wholeWords: true},
	{names: "gpt-4o llama4 kanana2 talkie minimax-m2", patterns: []string{gpt4oWords}},
	{names: "inkling2 granite-embed-multi-97m", patterns: []string{gpt4oWords}, wholeWords: true},
	{names: "tiny_aya cohere2moe", cuts: afterThousands, patterns: []string{markedWord + `\p{N}{1,3}|` + pathSigns + blanks}},
	{names: "youtu", patterns: []string{youtuScripts, markedWord + `\p{N}|` + pathSigns + blanks}, wholeWords: true},
	{names: "flint", patterns: []string{`\p{N}{1,3}`, hanAndKana, markedWord + ` ?[\p{P}\p{S}]+[\r\n]*|` + blanks}},

	{names: "deepseek-llm", patterns: []string{
		`[\r\n]`, deepSeekLetters, `\s?[!-/:-~！-／：-～‘-‟\u3000-。]+`, `(?<!\s)\s+$`, deepSeekHan, `\p{N}+`,
	}},
	{names: "deepseek-coder", patterns: []string{`[\r\n]`, `\s?\p{L}+`, `\s?\p{P}+`, deepSeekHan, `\p{N}`}},
	{names: "deepseek-v3 hunyuan-dense hy_v4 joyai-llm", patterns: []string{`\p{N}{1,3}`, hanAndKana, deepSeek3Words}},
	{names: "spark2_5", patterns: []string{`\p{N}{1,3}`, hanAndKana, deepSeek3Runs + `|[\r\n]|` + spaces, `\p{N}`}},
	{names: "afmoe", cuts: afterThousands, patterns: []string{afmoeScripts, deepSeek3Words}},

	{names: "bloom poro-chat gpt3-finnish", patterns: []string{bloomWords}},
	{names: "viking", patterns: []string{bloomWords, `\p{N}`}},
	{names: "superbpe", patterns: []string{`\p{N}+`, asciiThousands}},
	{names: "zonos3", patterns: []string{`\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)`}},

	{names: "gemma4 granite-embed-multi-311m sarvam-moe domyn-small", alphabet: spaceMarks, patterns: []string{lines}},
	{names: "mmbert", alphabet: spaceMarks, cuts: atMarksInLines},
	{names: "soprano", alphabet: plainText, rewrites: foldSpacesAndCase, keepsUnknown: true, patterns: []string{
		`\p{N}`, `\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+`,
	}},
	{names: "whitespace", alphabet: plainText, cuts: func() []splitter { return []splitter{splitAtSpaces} }},
}

// unshieldBrackets drops the joiner that keeps text from spelling a special token.
func unshieldBrackets() []normalizer {
	return []normalizer{replace(literalPattern("[\u200c"), "["), replace(literalPattern("<\u200c"), "<")}
}

func foldSpacesAndCase() []normalizer {
	return []normalizer{replace(builtinPattern(`\s+`), " "), lowercase}
}

func afterThousands() []splitter {
	return []splitter{splitAt(builtinPattern(thousands), mergedWithPrevious, false)}
}

// atMarksInLines starts a word at each line and at each space.
func atMarksInLines() []splitter {
	markStart := func(line stretch) stretch {
		if line.text[0] == '\n' {
			return line
		}
		return ensurePrefix(spaceMark)(line)
	}
	return []splitter{isolate(lines), respell(markStart), splitAt(literalPattern(spaceMark), mergedWithNext, false)}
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

func (r wordRule) normalizers() (steps []normalizer) {
	if r.composed {
		steps = append(steps, unicodeForm(norm.NFC))
	}
	if r.rewrites != nil {
		steps = append(steps, r.rewrites()...)
	}
	return steps
}

func (r wordRule) splitters() (steps []splitter) {
	if r.cuts != nil {
		steps = r.cuts()
	}
	for _, expr := range r.patterns {
		steps = append(steps, isolate(expr))
	}
	return steps
}
