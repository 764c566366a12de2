package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MinTokens returns a number of ids that no encoding of text falls below, unless MaxLength or Lowercase is given. It
// reads the text once and allocates nothing, so a text that cannot fit a model can be refused before it is encoded.
//
// The bound is loose, and is 0 for a tokenizer that may turn any amount of text into one token or none, as BERT's does.
func (t *Tokenizer) MinTokens(text string) int {
	t.bound.once.Do(func() { t.bound.shares = t.byteShares() })
	shares, total := t.bound.shares, uint64(0)
	if shares == nil {
		return 0
	}
	text = strings.TrimSuffix(text, t.infilling.gap) // which takes no token there
	for text != "" {
		unchanged := len(text)
		if t.losses.composes {
			unchanged = norm.NFC.QuickSpanString(text)
		}
		total += t.losses.sum(text[:unchanged], &shares.byByte)
		if text = text[unchanged:]; text != "" {
			changed := max(norm.NFC.NextBoundaryInString(text, true), 1)
			total += t.losses.sum(text[:changed], &shares.composed)
			text = text[changed:]
		}
	}
	return int(total / wholeToken)
}

// wholeToken is 1 in the fixed-point numbers that shares of a token are counted in.
const wholeToken = 1 << 20

// byteShares say how much of a token each byte of a text takes at the least: 1/n, if the longest token that holds
// the byte has n bytes. The shares of one token's bytes then sum to at most 1.
type byteShares struct {
	byByte   [256]uint32
	composed [256]uint32 // for text that NFC may rewrite
}

// losses describe what a tokenizer's normalisers and splitters do to text, besides cutting it up and adding to it.
// The zero value promises nothing.
type losses struct {
	known      bool // they do no more than the other fields say
	composes   bool // NFC
	dropsSpace bool // white space may vanish
	marksSpace bool // a space becomes spaceMark
	byteLevel  bool // finally, bytes are spelt in the byte alphabet
}

func (l *losses) sum(text string, shares *[256]uint32) (total uint64) {
	for _, character := range characters(text) {
		if l.dropsSpace {
			if r, _ := utf8.DecodeRuneInString(character); unicode.IsSpace(r) {
				continue
			}
		}
		for i := range len(character) {
			total += uint64(shares[character[i]])
		}
	}
	return total
}

func (l *losses) addNormalizer(d *normalizerDef) {
	switch {
	case d == nil, d.Type == "Prepend":
	case d.Type == "Sequence":
		for _, part := range d.Parts {
			l.addNormalizer(part)
		}
	case d.Type == "NFC":
		l.composes = true
	case d.Type == "Strip":
		l.dropsSpace = true
	case d.Type == "Replace" && d.Pattern == patternDef{String: " "} && d.Content == spaceMark:
		l.marksSpace = true
	default:
		l.known = false
	}
}

func (l *losses) addSplitter(d *splitterDef) {
	switch {
	case d == nil:
	case d.Type == "Sequence":
		for _, part := range d.Parts {
			l.addSplitter(part)
		}
	case d.Type == "ByteLevel" && !l.byteLevel:
		l.byteLevel = true
	case d.Type == "Metaspace" && (d.Mark == spaceMark || d.Mark == ""):
		l.marksSpace = true
	case slices.Contains([]string{"Whitespace", "WhitespaceSplit", "BertPreTokenizer"}, d.Type):
		l.dropsSpace = true
	case slices.Contains([]string{"Split", "Punctuation", "Digits"}, d.Type) && d.Behavior != removed:
	default:
		l.known = false
	}
}

// byteShares returns nil if there is no bound.
func (t *Tokenizer) byteShares() *byteShares {
	kept, ok := t.keptBytes()
	if !ok || !t.losses.known {
		return nil
	}
	shares := new(byteShares)
	for b, longest := range t.longestTokens() {
		if kept[b] {
			shares.byByte[b] = uint32(wholeToken / max(longest, 1))
		}
	}
	const mostShrinking = 4 // NFC leaves at least two bytes of seven
	least := slices.Min(shares.byByte[:])
	for b := range shares.composed {
		shares.composed[b] = least / mostShrinking
	}
	return shares
}

// longestTokens returns, for each byte, the most bytes of text that a token which holds it can stand for.
func (t *Tokenizer) longestTokens() (longest [256]int) {
	offer := func(token string) {
		for i := range len(token) {
			longest[token[i]] = max(longest[token[i]], len(token))
		}
	}
	for token := range t.vocab.ids {
		if t.losses.byteLevel {
			token = fromByteAlphabet(token, false)
		}
		offer(token)
	}
	for _, m := range []*matcher{&t.added.raw, &t.added.normalized} {
		for spelling := range m.tokens {
			offer(spelling)
		}
	}
	if t.losses.marksSpace {
		longest[' '] = max(longest[' '], longest[spaceMark[0]])
	}
	return longest
}

// keptBytes says which bytes of a text are sure to be spelt by a token, rather than dropped or fused into an unknown one.
func (t *Tokenizer) keptBytes() (kept [256]bool, ok bool) {
	var f fallback
	switch m := t.model.(type) {
	case *bpe:
		f = m.fallback
	case *scoredBPE:
		f = m.fallback
	case *unigram:
		f = m.fallback
	default:
		return kept, false
	}
	everything := !t.losses.byteLevel
	for b := range kept {
		switch {
		case t.losses.byteLevel:
			kept[b] = t.vocab.id(string(runeOfByte[b])) != noToken
		case b < utf8.RuneSelf:
			kept[b] = t.vocab.id(string(rune(b))) != noToken
		}
		everything = everything && (kept[b] || f.bytes != nil && f.bytes[b] != noToken)
	}
	_, fusesSpelling := t.model.(*unigram) // to which "<unk><unk>" is a run of unknown text
	for b := range kept {
		doubtful := b == ' ' && t.losses.marksSpace || fusesSpelling && strings.IndexByte(t.Token(f.unknown), byte(b)) >= 0
		kept[b] = everything || kept[b] && !doubtful
	}
	return kept, true
}
