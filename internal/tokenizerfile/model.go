package tokenizerfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The types of model.
const (
	BPE       = "BPE"
	WordPiece = "WordPiece"
	Unigram   = "Unigram"
)

// A Model is the "model" section of tokenizer.json.
type Model struct {
	Type         string  `json:"type"`
	Unknown      string  `json:"unk_token,omitempty"`
	UnknownID    *int    `json:"unk_id,omitempty"`
	Prefix       string  `json:"continuing_subword_prefix,omitempty"`
	Suffix       string  `json:"end_of_word_suffix,omitempty"`
	MaxLength    int     `json:"max_input_chars_per_word,omitempty"`
	Dropout      float64 `json:"dropout,omitempty"`
	FuseUnknown  bool    `json:"fuse_unk"`
	ByteFallback bool    `json:"byte_fallback"`
	IgnoreMerges bool    `json:"ignore_merges"`
	Vocabulary   `json:"-"`
	// Pieces, if not nil, are what a Unigram cuts words into, and the vocabulary only numbers them. No file says so.
	Pieces []Entry `json:"-"`

	// The vocabulary as it is written, while the file is being read or written.
	RawVocab  json.RawMessage `json:"vocab"`            // {token: id}, or for Unigram [[token, score]]
	RawMerges json.RawMessage `json:"merges,omitempty"` // ["left right"] or [[left, right]]
}

// A Vocabulary is a model's tokens.
type Vocabulary struct {
	Entries []Entry
	Merges  []string // in rank order, left and right tokens by turns
}

// An Entry is a token of a vocabulary.
type Entry struct {
	Token string
	ID    int
	Score float64 // for Unigram
}

// kind tells the type from the fields for older files, which do not state it.
func (m *Model) kind() string {
	switch {
	case m.Type != "":
		return m.Type
	case m.RawMerges != nil:
		return BPE
	case m.MaxLength > 0:
		return WordPiece
	case bytes.HasPrefix(m.RawVocab, []byte("[")):
		return Unigram
	}
	return "WordLevel"
}

// decode moves the raw vocabulary and merges into m.Vocabulary.
func (m *Model) decode(parseScore func(string) (float64, error)) (err error) {
	m.Type = m.kind()
	values := scalars(m.RawVocab)
	if len(values) == 0 || len(values)%2 != 0 {
		return errors.New("the model has no vocabulary")
	}
	m.Entries = make([]Entry, len(values)/2)
	for i := range m.Entries {
		e := Entry{Token: values[2*i], ID: i}
		if m.Type == Unigram {
			e.Score, err = parseScore(values[2*i+1])
		} else {
			e.ID, err = strconv.Atoi(values[2*i+1])
		}
		if err != nil {
			return fmt.Errorf("the id or score of the token %.40q cannot be %.40q", e.Token, values[2*i+1])
		}
		m.Entries[i] = e
	}
	m.Merges = scalars(m.RawMerges)
	inPairs := bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(m.RawMerges, []byte("["))), []byte("["))
	if !inPairs {
		m.Merges, err = SplitMerges(m.Merges)
	}
	m.RawVocab, m.RawMerges = nil, nil
	return err
}

// encode is the reverse of decode.
func (m *Model) encode() (err error) {
	if m.Type == Unigram {
		scored := make([][2]any, len(m.Entries))
		for i, e := range m.Entries {
			scored[i] = [2]any{e.Token, e.Score}
		}
		m.RawVocab, err = json.Marshal(scored)
		return err
	}
	ids := make(map[string]int, len(m.Entries))
	for _, e := range m.Entries {
		ids[e.Token] = e.ID
	}
	if m.RawVocab, err = json.Marshal(ids); err == nil && m.Type == BPE {
		m.RawMerges, err = json.Marshal(slices.AppendSeq([][]string{}, slices.Chunk(m.Merges, 2)))
	}
	return err
}

// SplitMerges turns merges written as "left right" into left and right tokens by turns.
func SplitMerges(merges []string) ([]string, error) {
	halves := make([]string, 0, 2*len(merges))
	for _, m := range merges {
		left, right, ok := strings.Cut(m, " ")
		if !ok {
			return nil, fmt.Errorf("the merge %q is not two tokens", m)
		}
		halves = append(halves, left, right)
	}
	return halves, nil
}

// parseRustScore rounds as the tokenizers library's JSON reader does, once for the digits and again for the point.
// The last bit decides between spellings of equal score, such as "g gg" and "gg g".
func parseRustScore(number string) (float64, error) {
	whole, fraction, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil {
		return parsePythonScore(number)
	}
	return float64(digits) / math.Pow10(len(fraction)), nil
}

func parsePythonScore(number string) (float64, error) { return strconv.ParseFloat(number, 64) }

// scalars lists the strings and numbers of valid JSON in order, whatever their nesting. The vocabulary and the merges
// are read this way because a model's start waits for them, and reflection takes several times as long.
func scalars(validJSON []byte) []string {
	text := string(validJSON)
	out := make([]string, 0, strings.Count(text, ",")+strings.Count(text, ":")+1)
	for i := 0; i < len(text); i++ {
		start := i
		switch c := text[i]; {
		case c == '"':
			escaped := false
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					escaped = true
					i++
				}
			}
			out = append(out, text[start+1:i])
			if escaped {
				_ = json.Unmarshal(validJSON[start:i+1], &out[len(out)-1]) // a valid string cannot fail
			}
		case c == '-' || '0' <= c && c <= '9':
			for i+1 < len(text) && strings.IndexByte("0123456789.eE+-", text[i+1]) >= 0 {
				i++
			}
			out = append(out, text[start:i+1])
		}
	}
	return out
}
