package pipeline

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/pipeline/internal/clip"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tokenizer"
)

// A passage is one input of an encoder.
type passage struct {
	tokenizer.Encoding
	prompt int // how many of the tokens belong to a prompt
	route  recipe.Route
}

// A textEncoder makes passages of the texts of one call. It tokenises little more of a text than will be read.
type textEncoder struct {
	*reader
	route     recipe.Route
	prompt    string
	maxLength int
	options   []tokenizer.EncodeOption
}

// textEncoder returns the encoder for one of the recipe's tasks, or for none.
func (r *reader) textEncoder(task, prompt string) (*textEncoder, error) {
	route, err := r.recipe.Route(task)
	if err != nil {
		return nil, invalid("%w", err)
	}
	if !utf8.ValidString(prompt) {
		return nil, invalid("the prompt is not UTF-8")
	}
	e := &textEncoder{reader: r, route: route, prompt: prompt, maxLength: r.maxLength}
	if length := r.recipe.TaskLengths[task]; length > 0 {
		e.maxLength = cmp.Or(r.resources.options.maxLength, min(length, r.info.ContextLength))
	}
	e.options = append(slices.Clip(r.recipe.Options), tokenizer.MaxLength(e.maxLength))
	return e, nil
}

// readEach runs each text alone, after the prompt.
func (e *textEncoder) readEach(ctx context.Context, texts []string) ([]reading, error) {
	return e.readTexts(ctx, texts, func(ctx context.Context, text string) (tokenizer.Encoding, error) {
		clipped, err := e.clip(ctx, e.prompt+text, e.maxLength)
		if err != nil {
			return tokenizer.Encoding{}, err
		}
		encoding := e.tokenizer.EncodeSingle(clipped.Part, e.options...)
		encoding.Dropped += clipped.Skipped
		return encoding, nil
	})
}

// readPairs runs each text together with the query, which follows the prompt.
//
// The longer of a pair gets the odd token, so clipping must leave it the longer: a query keeps more tokens than an
// unclipped text has, and a text more than the query.
func (e *textEncoder) readPairs(ctx context.Context, query string, texts []string) ([]reading, error) {
	var (
		first  clip.Text
		tokens int
		encode func(string) tokenizer.Encoding
	)
	return e.readTexts(ctx, texts, func(ctx context.Context, text string) (none tokenizer.Encoding, err error) {
		if encode == nil { // here, since the call has now been admitted
			if first, err = e.clip(ctx, e.prompt+query, max(e.maxLength, clip.Piece)); err != nil {
				return none, err
			}
			if tokens, err = e.count(ctx, first.Part); err != nil {
				return none, err
			}
			encode = e.tokenizer.PairEncoder(first.Part, e.options...)
		}
		second, err := e.clip(ctx, text, max(e.maxLength, tokens))
		if err != nil {
			return none, err
		}
		encoding := encode(second.Part)
		encoding.Dropped += first.Skipped + second.Skipped
		return encoding, nil
	})
}

// readTexts is readAll for texts, which it checks before any work is done.
func (e *textEncoder) readTexts(ctx context.Context, texts []string,
	encode func(context.Context, string) (tokenizer.Encoding, error),
) ([]reading, error) {
	if i := slices.IndexFunc(texts, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
		return nil, invalid("the text at index %d is not UTF-8", i)
	}
	prompt := e.promptTokens()
	return e.readAll(ctx, len(texts), func(ctx context.Context, i int) (passage, error) {
		encoding, err := encode(ctx, texts[i])
		if len(encoding.IDs) > e.maxLength || e.recipe.Uncut && encoding.Dropped > 0 {
			err = invalid("%w: the one at index %d is over the model's %d tokens, and its settings forbid cutting it",
				ErrTooLong, i, e.maxLength)
		}
		if e.recipe.OneSegment {
			clear(encoding.SegmentIDs)
		}
		return passage{encoding, prompt, e.route}, err
	})
}

// promptTokens returns how many of a passage's leading tokens count as its prompt.
func (e *textEncoder) promptTokens() int {
	if e.prompt == "" {
		return 0
	}
	ids := e.tokenizer.Encode(e.prompt, e.options...)
	if last := len(ids) - 1; last >= 0 && e.tokenizer.IsSpecial(ids[last]) {
		return last
	}
	return len(ids)
}

// clip returns enough of a text to have that many tokens, once it is the caller's turn to tokenise it.
func (e *textEncoder) clip(ctx context.Context, text string, tokens int) (clip.Text, error) {
	keep := clip.Start
	if e.recipe.KeepsEnd {
		keep = clip.End
	}
	clipped, err := keep(ctx, text, tokens, e.count)
	if err != nil {
		return clipped, err
	}
	return clipped, fair.Expect(ctx, fair.TimeFor(len(clipped.Part)))
}

func (e *textEncoder) count(ctx context.Context, text string) (int, error) {
	if err := fair.Expect(ctx, fair.TimeFor(len(text))); err != nil {
		return 0, err
	}
	whole := append(slices.Clip(e.recipe.Options), tokenizer.WithoutSpecialTokens())
	return len(e.tokenizer.Encode(text, whole...)), nil
}
