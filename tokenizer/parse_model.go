package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// modelDef is the "model" section of tokenizer.json.
type modelDef struct {
	Type         string          `json:"type"`
	Vocab        json.RawMessage `json:"vocab"`  // {token: id}, or for Unigram [[token, score]]
	Merges       json.RawMessage `json:"merges"` // ["left right"] or [[left, right]]
	Unknown      string          `json:"unk_token"`
	UnknownID    *int            `json:"unk_id"`
	Prefix       string          `json:"continuing_subword_prefix"`
	Suffix       string          `json:"end_of_word_suffix"`
	MaxLength    int             `json:"max_input_chars_per_word"`
	Dropout      float64         `json:"dropout"`
	FuseUnknown  bool            `json:"fuse_unk"`
	ByteFallback bool            `json:"byte_fallback"`
	IgnoreMerges bool            `json:"ignore_merges"`
}

// kind tells the type from the fields for older files, which do not state it.
func (d *modelDef) kind() string {
	switch {
	case d.Type != "":
		return d.Type
	case d.Merges != nil:
		return "BPE"
	case d.MaxLength > 0:
		return "WordPiece"
	case bytes.HasPrefix(d.Vocab, []byte("[")):
		return "Unigram"
	}
	return "WordLevel"
}

func (d *modelDef) build() (*vocab, model, error) {
	v, scores, err := d.readVocab()
	if err != nil {
		return nil, nil, err
	}
	unknown := noToken
	if d.Unknown != "" {
		unknown = v.id(d.Unknown)
	}
	switch kind := d.kind(); kind {
	case "BPE":
		m, err := d.buildBPE(v, unknown)
		return v, m, err
	case "WordPiece":
		if unknown == noToken {
			return nil, nil, fmt.Errorf("the unknown token %q is not in the vocabulary", d.Unknown)
		}
		return v, &wordPiece{vocab: v, prefix: d.Prefix, unknown: unknown, maxLength: d.MaxLength}, nil
	case "Unigram":
		if d.UnknownID != nil {
			if unknown = *d.UnknownID; unknown < 0 || unknown >= len(scores) {
				return nil, nil, fmt.Errorf("unk_id %d is not in the vocabulary", unknown)
			}
		}
		return v, newUnigram(v, scores, newFallback(v, d.ByteFallback, unknown)), nil
	default:
		return nil, nil, unsupportedError{"model", kind}
	}
}

// readVocab returns scores for Unigram only.
func (d *modelDef) readVocab() (v *vocab, scores []float64, err error) {
	entries := scalars(d.Vocab)
	if len(entries) == 0 || len(entries)%2 != 0 {
		return nil, nil, errors.New("the model has no vocabulary")
	}
	v = newVocab(len(entries) / 2)
	scored := d.kind() == "Unigram"
	for i := 0; i < len(entries); i += 2 {
		token, id := entries[i], i/2
		if scored {
			scores = append(scores, 0)
			scores[id], err = parseScore(entries[i+1])
		} else {
			id, err = strconv.Atoi(entries[i+1])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("token %q: %w", token, err)
		}
		if err = v.add(token, id); err != nil {
			return nil, nil, err
		}
	}
	return v, scores, nil
}

// parseScore rounds as Hugging Face's JSON reader does, once for the digits and again for the point. The last bit
// decides between spellings of equal score, such as "g gg" and "gg g".
func parseScore(number string) (float64, error) {
	whole, fraction, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil {
		return strconv.ParseFloat(number, 64)
	}
	return float64(digits) / math.Pow10(len(fraction)), nil
}

func (d *modelDef) buildBPE(v *vocab, unknown int) (model, error) {
	switch {
	case d.Dropout != 0:
		return nil, unsupportedError{"BPE setting", "dropout"}
	case d.Prefix != "":
		return nil, unsupportedError{"BPE setting", "continuing_subword_prefix"}
	case d.Suffix != "":
		return nil, unsupportedError{"BPE setting", "end_of_word_suffix"}
	}
	halves := scalars(d.Merges)
	if inPairs := bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(d.Merges, []byte("["))), []byte("[")); !inPairs {
		var err error
		if halves, err = splitMerges(halves); err != nil {
			return nil, err
		}
	}
	b := &bpe{vocab: v, fallback: newFallback(v, d.ByteFallback, unknown), fuseUnknown: d.FuseUnknown, wholeWords: d.IgnoreMerges}
	return b, b.setMerges(halves)
}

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
