// Package tokenizer turns text into token ids and back, and conversations into prompts.
//
// [Load] reads a model's files and gives the same ids as transformers' AutoTokenizer. [Parse] reads a tokenizer.json
// alone, as the tokenizers library does. [New] builds a tokenizer from a bare [Vocabulary], such as a GGUF file holds.
// [ParseChatTemplate] compiles a model's Jinja chat template. Tokenizers and chat templates are safe for concurrent use.
package tokenizer

import (
	"strings"
	"sync"
)

// A Tokenizer encodes text in five stages: it cuts out the added tokens, normalises what lies between them, splits
// that into words, breaks each word into tokens, and frames the result with special tokens.
type Tokenizer struct {
	vocab       *vocab
	unused      map[int]bool // the ids that only pad the vocabulary
	added       addedTokens
	normalizers []normalizer
	splitters   []splitter
	model       model
	single      frame // for one text
	pair        frame // for two
	trims       []trim
	spelling    spelling
	infilling   infilling

	specialAsText bool // SpecialTokensAsText always applies
	keepsEnd      bool // and so does KeepEnd
	tightens      bool // decoded text loses the spaces before punctuation

	losses losses
	bound  struct { // for MinTokens
		once   sync.Once
		shares *byteShares
	}
}

// A model breaks one word into tokens.
type model interface {
	encode(out *tokens, word string)
}

// An EncodeOption changes how text is encoded.
type EncodeOption func(*encodeSettings)

type encodeSettings struct {
	unframed      bool
	specialAsText bool
	lowercase     bool
	maxLength     int
	cutOnly       int
	keepEnd       bool
	offsets       bool
	idsOnly       bool // no segment ids are wanted
}

// WithoutSpecialTokens leaves out the tokens that the tokenizer would put around the text, such as BOS or [CLS].
// Use it for a rendered chat template, which writes its own.
func WithoutSpecialTokens() EncodeOption { return func(s *encodeSettings) { s.unframed = true } }

// SpecialTokensAsText encodes a special token that is spelt out in the text, such as "<|im_end|>", as ordinary
// characters. Use it for text that must not be able to steer the model's turns.
func SpecialTokensAsText() EncodeOption { return func(s *encodeSettings) { s.specialAsText = true } }

// MaxLength cuts the end off the text so that the result, special tokens included, has at most n ids. Of a pair, the
// longer text is cut first. The special tokens are always kept. Zero means no limit.
func MaxLength(n int) EncodeOption { return func(s *encodeSettings) { s.maxLength = n } }

// KeepEnd makes MaxLength cut the start off each text instead. It always applies to a model whose truncation_side
// is "left".
func KeepEnd() EncodeOption { return func(s *encodeSettings) { s.keepEnd = true } }

// CutOnly makes MaxLength cut only the first text of a pair (1) or only the second (2). If the other leaves no room,
// the result is longer than the maximum.
func CutOnly(text int) EncodeOption { return func(s *encodeSettings) { s.cutOnly = text } }

// Lowercase puts the text in lower case before the tokenizer's own normalisation. Special tokens are still found.
func Lowercase() EncodeOption { return func(s *encodeSettings) { s.lowercase = true } }

// An Encoding is the input of an encoder model.
type Encoding struct {
	IDs        []int
	SegmentIDs []int    // the text of a pair that each id belongs to, which transformers calls token_type_ids
	Dropped    int      // how many tokens MaxLength cut off
	Offsets    []Offset // of each id, with the option of that name
}

// Encode returns the ids of text, with the special tokens that the tokenizer adds. The lengths that the tokenizer's
// file gives for padding and truncation are ignored.
func (t *Tokenizer) Encode(text string, opts ...EncodeOption) []int {
	s := t.collectSettings(opts)
	s.idsOnly, s.offsets = true, false
	return s.frame(t.single, t.encodeLone(text, s), tokens{}).IDs
}

// EncodeSingle is like Encode, and also reports segments, truncation and any [Offsets].
func (t *Tokenizer) EncodeSingle(text string, opts ...EncodeOption) Encoding {
	s := t.collectSettings(opts)
	return s.frame(t.single, t.encodeLone(text, s), tokens{})
}

// EncodePair encodes two texts as one input, such as a query and a passage for a cross-encoder.
func (t *Tokenizer) EncodePair(first, second string, opts ...EncodeOption) Encoding {
	return t.PairEncoder(first, opts...)(second)
}

// PairEncoder is EncodePair for one first text and many second ones. It encodes the first only once.
func (t *Tokenizer) PairEncoder(first string, opts ...EncodeOption) func(second string) Encoding {
	s := t.collectSettings(opts)
	firstTokens := t.encodeText(first, s)
	return func(second string) Encoding { return s.frame(t.pair, firstTokens, t.encodeText(second, s)) }
}

func (t *Tokenizer) collectSettings(opts []EncodeOption) encodeSettings {
	s := encodeSettings{specialAsText: t.specialAsText, keepEnd: t.keepsEnd}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

func (s encodeSettings) frame(f frame, first, second tokens) Encoding {
	if s.unframed {
		f = f.withoutSpecialTokens()
	}
	return f.fill([2]tokens{first, second}, s)
}

func (t *Tokenizer) encodeText(text string, s encodeSettings) tokens {
	e, input := inputEncoder{Tokenizer: t, tokens: tokens{traces: s.offsets}, input: text}, stretch{text: text}
	if s.offsets {
		input = traced(text)
	}
	encodeWords := chain(t.splitters, e.addWord)
	atStart := true
	for raw, id := range t.added.raw.cut(input, s.specialAsText) {
		if id != noToken {
			e.addWhole(id, raw)
			atStart = false
			continue
		}
		if s.lowercase {
			raw = lowercase(raw)
		}
		atStart = atStart && !t.stripsStart(raw.text)
		for normalized, id := range t.added.normalized.cut(t.normalize(raw), s.specialAsText) {
			if id != noToken {
				e.addWhole(id, normalized)
			} else {
				encodeWords(normalized, atStart)
			}
			atStart = false
		}
	}
	return e.tokens
}

func (t *Tokenizer) normalize(s stretch) stretch {
	for _, normalize := range t.normalizers {
		s = normalize(s)
	}
	return s
}

// stripsStart reports whether normalisation takes white space off the start of text. The tokenizers library then no
// longer counts what is left as the start of the input.
func (t *Tokenizer) stripsStart(text string) bool {
	for _, character := range characters(text) {
		if t.normalize(stretch{text: character}).text != "" {
			return false
		}
		if strings.TrimSpace(character) == "" {
			return true
		}
	}
	return false
}

// Size returns one more than the largest id. A model's embedding table may have more rows than this.
func (t *Tokenizer) Size() int { return len(t.vocab.tokens) }

// ID returns the id of a token, spelt as in the vocabulary.
func (t *Tokenizer) ID(token string) (int, bool) {
	if id, ok := t.added.ids[token]; ok {
		return id, true
	}
	id, ok := t.vocab.ids[token]
	return id, ok
}

// Token returns the vocabulary's spelling of id, such as "Ġthe", or "" if there is no such id.
func (t *Tokenizer) Token(id int) string {
	if id < 0 || id >= len(t.vocab.tokens) {
		return ""
	}
	return t.vocab.tokens[id]
}

// TokenBytes returns what id stands for in the middle of a text, such as " the". It may be part of a character, and
// is empty if there is no such id.
func (t *Tokenizer) TokenBytes(id int) []byte {
	return []byte(t.spelling.spell(t.Token(id), false))
}

// IsSpecial reports whether id is a control token, such as BOS or the end of a turn, rather than text.
func (t *Tokenizer) IsSpecial(id int) bool { return t.added.special[id] }
