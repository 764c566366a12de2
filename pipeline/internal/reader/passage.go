package reader

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/pipeline/internal/clip"
	"github.com/wick/wick/pipeline/internal/input"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tokenizer"
)

// A passage is one input of an encoder.
type passage struct {
	tokenizer.Encoding
	prompt int // how many of the tokens belong to a prompt
	route  recipe.Route
}

// A Route reads texts for one of the recipe's tasks, after a prompt. It tokenises little more of a text than it reads.
type Route struct {
	*Reader
	Layers    recipe.Route
	prompt    string
	maxLength int
	options   []tokenizer.EncodeOption
}

// Route returns the route for one of the recipe's tasks, or for none.
func (r *Reader) Route(task, prompt string) (*Route, error) {
	route, err := r.Recipe.Route(task)
	if err != nil {
		return nil, input.Errorf("%w", err)
	}
	if !utf8.ValidString(prompt) {
		return nil, input.Errorf("the prompt is not UTF-8")
	}
	out := &Route{Reader: r, Layers: route, prompt: prompt, maxLength: r.MaxLength}
	if length := r.Recipe.TaskLengths[task]; length > 0 {
		out.maxLength = cmp.Or(r.Override, min(length, r.Info.ContextLength))
	}
	out.options = append(slices.Clip(r.Recipe.Options), tokenizer.MaxLength(out.maxLength))
	return out, nil
}

// ReadEach runs each text alone, after the prompt.
func (r *Route) ReadEach(ctx context.Context, texts []string) ([]Reading, error) {
	if r.Recipe.Chat != nil {
		return r.readTexts(ctx, texts, r.chatEncoder("user"))
	}
	return r.readTexts(ctx, texts, func(ctx context.Context, text string) (tokenizer.Encoding, error) {
		clipped, err := r.clip(ctx, r.prompt+text, r.maxLength)
		if err != nil {
			return tokenizer.Encoding{}, err
		}
		encoding := r.Tokenizer.EncodeSingle(clipped.Part, r.options...)
		encoding.Dropped += clipped.Skipped
		return encoding, nil
	})
}

// ReadIDs runs texts that are already encoded. It refuses one that is too long, rather than cut it.
func (r *Route) ReadIDs(ctx context.Context, ids [][]int) ([]Reading, error) {
	for i, row := range ids {
		if len(row) > r.maxLength {
			return nil, input.Errorf("%w: the one at index %d has %d tokens and the model reads %d",
				input.ErrTooLong, i, len(row), r.maxLength)
		}
	}
	return r.readAll(ctx, len(ids), func(_ context.Context, i int) (passage, error) {
		encoding := tokenizer.Encoding{IDs: slices.Clone(ids[i]), SegmentIDs: make([]int, len(ids[i]))}
		return passage{Encoding: encoding, route: r.Layers}, nil
	})
}

// readTexts is readAll for texts, which it checks before any work is done.
func (r *Route) readTexts(ctx context.Context, texts []string, encode textEncoder) ([]Reading, error) {
	if err := checkUTF8(texts); err != nil {
		return nil, err
	}
	return r.readEncoded(ctx, len(texts), func(ctx context.Context, i int) (tokenizer.Encoding, error) {
		return encode(ctx, texts[i])
	})
}

func (r *Route) readEncoded(ctx context.Context, count int,
	encode func(ctx context.Context, i int) (tokenizer.Encoding, error),
) ([]Reading, error) {
	prompt := r.promptTokens()
	return r.readAll(ctx, count, func(ctx context.Context, i int) (passage, error) {
		encoding, err := encode(ctx, i)
		if len(encoding.IDs) > r.maxLength || r.Recipe.Uncut && encoding.Dropped > 0 {
			err = input.Errorf("%w: the one at index %d is over the model's %d tokens, and its settings forbid cutting it",
				input.ErrTooLong, i, r.maxLength)
		}
		if r.Recipe.OneSegment {
			clear(encoding.SegmentIDs)
		}
		return passage{encoding, prompt, r.Layers}, err
	})
}

// promptTokens returns how many of a passage's leading tokens count as its prompt.
func (r *Route) promptTokens() int {
	if r.prompt == "" || r.Recipe.Chat != nil {
		return 0
	}
	ids := r.Tokenizer.Encode(r.prompt, r.options...)
	if last := len(ids) - 1; last >= 0 && r.Tokenizer.IsSpecial(ids[last]) {
		return last
	}
	return len(ids)
}

// clip returns enough of a text to have that many tokens, once it is the caller's turn to tokenise it.
func (r *Route) clip(ctx context.Context, text string, tokens int) (clip.Text, error) {
	keep := clip.Start
	if r.Recipe.KeepsEnd {
		keep = clip.End
	}
	clipped, err := keep(ctx, text, tokens, r.count)
	if err != nil {
		return clipped, err
	}
	return clipped, fair.Expect(ctx, fair.TimeFor(len(clipped.Part)))
}

func (r *Route) count(ctx context.Context, text string) (int, error) {
	if err := fair.Expect(ctx, fair.TimeFor(len(text))); err != nil {
		return 0, err
	}
	return len(r.Tokenizer.Encode(text, r.bare()...)), nil
}

// bare returns the options that encode all of a text, and nothing around it.
func (r *Route) bare() []tokenizer.EncodeOption {
	return append(slices.Clip(r.Recipe.Options), tokenizer.WithoutSpecialTokens())
}
