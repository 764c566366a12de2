package reader

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/wick/wick/pipeline/internal/clip"
	"github.com/wick/wick/pipeline/internal/input"
	"github.com/wick/wick/tokenizer"
)

// A textEncoder makes an input of a text.
type textEncoder func(ctx context.Context, text string) (tokenizer.Encoding, error)

// ReadPairs runs each text together with the query, which follows the prompt.
func (r *Route) ReadPairs(ctx context.Context, query string, texts []string) ([]Reading, error) {
	if r.Recipe.Chat != nil {
		return r.readTexts(ctx, texts, r.chatEncoder("document", tokenizer.Message{Role: "query", Content: query}))
	}
	return r.readTexts(ctx, texts, r.pairEncoder(r.prompt+query, r.options))
}

// ReadEachPair runs each first text together with the second of the same index.
func (r *Route) ReadEachPair(ctx context.Context, firsts, seconds []string) ([]Reading, error) {
	if err := checkUTF8(firsts, seconds); err != nil {
		return nil, err
	}
	return r.readEncoded(ctx, len(firsts), func(ctx context.Context, i int) (tokenizer.Encoding, error) {
		return r.pairEncoder(firsts[i], r.options)(ctx, seconds[i])
	})
}

// ReadAgainst runs each text together with each hypothesis, which is never cut. The readings are in the texts' order.
func (r *Route) ReadAgainst(ctx context.Context, texts, hypotheses []string) ([]Reading, error) {
	if err := checkUTF8(texts); err != nil {
		return nil, err
	}
	var encode textEncoder
	options := append(slices.Clip(r.options), tokenizer.CutOnly(1))
	return r.readEncoded(ctx, len(texts)*len(hypotheses), func(ctx context.Context, i int) (tokenizer.Encoding, error) {
		text, hypothesis := i/len(hypotheses), i%len(hypotheses)
		if text == 0 {
			if _, err := r.frame(ctx, "a label with its template", &hypotheses[hypothesis]); err != nil {
				return tokenizer.Encoding{}, err
			}
		}
		if hypothesis == 0 {
			encode = r.pairEncoder(texts[text], options)
		}
		return encode(ctx, hypotheses[hypothesis])
	})
}

// pairEncoder encodes the first text once, on first use: the call has been admitted by then.
//
// The longer of a pair gets the odd token, so clipping must leave it the longer: the first keeps more tokens than an
// unclipped text has, and the second more than the first.
func (r *Route) pairEncoder(text string, options []tokenizer.EncodeOption) textEncoder {
	var (
		first  clip.Text
		tokens int
		encode func(string) tokenizer.Encoding
	)
	return func(ctx context.Context, other string) (none tokenizer.Encoding, err error) {
		if encode == nil {
			if first, err = r.clip(ctx, text, max(r.maxLength, clip.Piece)); err != nil {
				return none, err
			}
			if tokens, err = r.count(ctx, first.Part); err != nil {
				return none, err
			}
			encode = r.Tokenizer.PairEncoder(first.Part, options...)
		}
		second, err := r.clip(ctx, other, max(r.maxLength, tokens))
		if err != nil {
			return none, err
		}
		encoding := encode(second.Part)
		encoding.Dropped += first.Skipped + second.Skipped
		return encoding, nil
	}
}

// checkUTF8 takes lists whose texts are numbered alike.
func checkUTF8(lists ...[]string) error {
	for _, texts := range lists {
		if i := slices.IndexFunc(texts, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
			return input.Errorf("the text at index %d is not UTF-8", i)
		}
	}
	return nil
}
