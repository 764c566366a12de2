package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// A DecodeOption changes how ids are decoded.
type DecodeOption func(*decodeSettings)

type decodeSettings struct{ skipSpecial, continuation bool }

// SkipSpecialTokens leaves special tokens out of the text.
func SkipSpecialTokens() DecodeOption { return func(s *decodeSettings) { s.skipSpecial = true } }

// Continuation says that the ids follow earlier text, as a completion follows its prompt. The first token then
// keeps the leading space that SentencePiece and WordPiece vocabularies drop at the start of a text.
func Continuation() DecodeOption { return func(s *decodeSettings) { s.continuation = true } }

// Decode returns the text of ids. Bytes that are not UTF-8 become U+FFFD, and ids outside the vocabulary are skipped,
// as are those of an [UnusedToken].
func (t *Tokenizer) Decode(ids []int, opts ...DecodeOption) string {
	var text strings.Builder
	d := t.NewDecoder(opts...)
	for _, id := range ids {
		text.WriteString(d.Next(id))
	}
	text.WriteString(d.Flush())
	return text.String()
}

// A Decoder decodes ids one at a time. Every piece that it returns is valid UTF-8, and the pieces join to the text
// that Decode gives. It is not safe for concurrent use.
type Decoder struct {
	tokenizer   *Tokenizer
	skipSpecial bool
	started     bool
	strip       int        // leading characters still to drop
	pending     string     // the first bytes of a character
	tightener   *tightener // or nil
}

// NewDecoder returns a Decoder at the start of a text.
func (t *Tokenizer) NewDecoder(opts ...DecodeOption) *Decoder {
	var settings decodeSettings
	for _, opt := range opts {
		opt(&settings)
	}
	d := &Decoder{tokenizer: t, skipSpecial: settings.skipSpecial, started: settings.continuation}
	if !settings.continuation {
		d.strip = t.spelling.stripCount
	}
	if t.tightens {
		d.tightener = new(tightener)
	}
	return d
}

// Next returns the text that id completes, which is empty while a character is unfinished.
func (d *Decoder) Next(id int) string {
	t := d.tokenizer
	token := t.Token(id)
	if token == "" || t.unused[id] || d.skipSpecial && t.IsSpecial(id) {
		return ""
	}
	text := t.spelling.spell(token, !d.started)
	d.started = true
	for ; d.strip > 0 && text != ""; d.strip-- {
		var found bool
		if text, found = strings.CutPrefix(text, t.spelling.strip); !found {
			d.strip = 0
		}
	}
	text, d.pending = wholeCharacters(d.pending + text)
	if d.tightener != nil {
		return d.tightener.next(text)
	}
	return text
}

// Flush ends the text. It returns what was held back: U+FFFD if a character was left unfinished, and the last word
// or so if the tokenizer cleans up spaces.
func (d *Decoder) Flush() string {
	text := ""
	if d.tightener != nil {
		text = d.tightener.flush()
	}
	if d.pending != "" {
		text, d.pending = text+string(utf8.RuneError), ""
	}
	return text
}

// wholeCharacters returns data as valid UTF-8, less an unfinished character at its end. Each broken character becomes
// one U+FFFD, as the Unicode standard recommends and Python and Rust do; strings.ToValidUTF8 would fuse them.
func wholeCharacters(data string) (text, unfinished string) {
	if utf8.ValidString(data) {
		return data, ""
	}
	var out strings.Builder
	for utf8.FullRuneInString(data) {
		r, size := utf8.DecodeRuneInString(data)
		for !utf8.FullRuneInString(data[:size]) && !utf8.FullRuneInString(data[:size+1]) {
			size++
		}
		out.WriteRune(r)
		data = data[size:]
	}
	return out.String(), data
}
