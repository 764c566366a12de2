package llamacpp

import (
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/tokenizer"
)

// This file finds, by trial, which of GGUF's rules for splitting text a tokenizer follows, and how closely.

// preTokenizers has one name for each distinct rule, the common ones first.
var preTokenizers = []string{
	"gpt-2", "smollm", "qwen2", "llama-bpe", "dbrx", "stablelm2", "tekken", "gpt-4o", "olmo", "command-r", "qwen35",
	"deepseek-v3", "deepseek-llm", "deepseek-coder", "falcon", "bloom", "viking",
}

// probeText has the things that tokenizers differ on.
const probeText = "Hello, World! I'M sure they'VE said it's camelCaseHTML.\n\n  12 3456789 in 2024;\tx=(y+1)/2... \r\n" +
	"   Café cafe\u0301 naïve Ångström привет 你好，世界 नमस्ते 🙂 #tag $5 a/b\n/ end "

// ownWords strings together tokens from all over the vocabulary, so that even a small one tells the rules apart.
func ownWords(t *tokenizer.Tokenizer, types []int32) string {
	var ids []int
	for i := range 8192 {
		if id := i * i % 1000003 % len(types); types[id] == int32(tokenizer.NormalToken) {
			ids = append(ids, id)
		}
	}
	return t.Decode(ids)
}

// chooseRules writes the first candidate that splits the probe as want does or, if none fits, the one that agrees on
// most of its end. It returns that candidate's tokenizer, or nil if none gives one.
func (e *exporter) chooseRules(candidates []gguf.Metadata, want *tokenizer.Tokenizer, probe string) (
	written *tokenizer.Tokenizer, fits bool,
) {
	write := func(candidate gguf.Metadata) {
		for key, value := range candidate {
			e.setToken(key, value)
		}
	}
	var closest gguf.Metadata
	ids, most := want.Encode(probe, tokenizer.WithoutSpecialTokens()), -1
	for _, candidate := range candidates {
		write(candidate)
		t, err := e.Tokenizer()
		if err != nil {
			continue
		}
		got := t.Encode(probe, tokenizer.WithoutSpecialTokens())
		if slices.Equal(got, ids) {
			return t, true
		}
		if n := sharedEnd(got, ids); n > most {
			written, closest, most = t, candidate, n
		}
	}
	write(closest)
	return written, false
}

func sharedEnd(a, b []int) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// agreesInCorners compares two tokenizers on what GGUF cannot say: the flags of added tokens, the spaces around them,
// rarer normalisations, decoding, and the frame of a pair.
func (e *exporter) agreesInCorners(got, want *tokenizer.Tokenizer, tokens []string, types []int32) bool {
	var probe strings.Builder
	probe.WriteString(" ﬁ ① Ａ \u00a0\u200b\x01 ")
	for id, token := range tokens {
		switch tokenizer.TokenType(types[id]) {
		case tokenizer.ControlToken, tokenizer.UserDefinedToken, tokenizer.UnknownToken:
			probe.WriteString("a" + token + "b " + token + " c\n" + token + "\n" + strings.ToLower(token))
		}
	}
	text := probe.String() + probeText
	ids := want.Encode(text)
	if !slices.Equal(got.Encode(text), ids) || got.Decode(ids) != want.Decode(ids) {
		return false
	}
	pair, wantPair := got.EncodePair("a", "b"), want.EncodePair("a", "b")
	return !e.arch.encoder || slices.Equal(pair.IDs, wantPair.IDs) && slices.Equal(pair.SegmentIDs, wantPair.SegmentIDs)
}
