package tokenizer

import (
	"fmt"

	"github.com/wick/wick/internal/tokenizerfile"
)

func buildModel(d *tokenizerfile.Model) (*vocab, model, error) {
	v := newVocab(len(d.Entries))
	for _, e := range d.Entries {
		if err := v.add(e.Token, e.ID); err != nil {
			return nil, nil, err
		}
	}
	unknown := noToken
	if d.Unknown != "" {
		unknown = v.id(d.Unknown)
	}
	switch d.Type {
	case tokenizerfile.BPE:
		m, err := buildBPE(d, v, unknown)
		return v, m, err
	case tokenizerfile.WordPiece:
		if unknown == noToken {
			return nil, nil, fmt.Errorf("the unknown token %q is not in the vocabulary", d.Unknown)
		}
		return v, &wordPiece{vocab: v, prefix: d.Prefix, unknown: unknown, maxLength: d.MaxLength}, nil
	case tokenizerfile.Unigram:
		if d.Pieces != nil {
			m, err := newRenumbered(d.Pieces, v, unknown)
			return v, m, err
		}
		if d.UnknownID != nil {
			if unknown = *d.UnknownID; unknown < 0 || unknown >= len(d.Entries) {
				return nil, nil, fmt.Errorf("unk_id %d is not in the vocabulary", unknown)
			}
		}
		scores := make([]float64, len(d.Entries))
		for id, e := range d.Entries {
			scores[id] = e.Score
		}
		return v, newUnigram(v, scores, newFallback(v, d.ByteFallback, unknown)), nil
	default:
		return nil, nil, unsupportedError{"model", d.Type}
	}
}

func buildBPE(d *tokenizerfile.Model, v *vocab, unknown int) (model, error) {
	switch {
	case d.Dropout != 0:
		return nil, unsupportedError{"BPE setting", "dropout"}
	case d.Prefix != "":
		return nil, unsupportedError{"BPE setting", "continuing_subword_prefix"}
	case d.Suffix != "" && d.ByteFallback:
		return nil, unsupportedError{"BPE setting", "end_of_word_suffix with byte_fallback"}
	}
	b := &bpe{
		vocab: v, fallback: newFallback(v, d.ByteFallback, unknown),
		fuseUnknown: d.FuseUnknown, wholeWords: d.IgnoreMerges, suffix: d.Suffix,
	}
	return b, b.setMerges(d.Merges)
}
