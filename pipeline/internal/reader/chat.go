package reader

import (
	"context"
	"slices"

	"github.com/wick/wick/tokenizer"
)

// chatEncoder puts a text through the model's chat template, as the last message and in the given role. Any prompt is
// the system's message. An input that is too long loses its end, but keeps what the template writes after the text.
func (r *Route) chatEncoder(role string, earlier ...tokenizer.Message) textEncoder {
	var ending []int // nil until an input is cut
	options := append(slices.Clip(r.options), tokenizer.WithoutSpecialTokens())
	return func(ctx context.Context, text string) (none tokenizer.Encoding, err error) {
		messages, skipped := append(slices.Clone(earlier), tokenizer.Message{Role: role, Content: text}), 0
		for i, message := range messages {
			clipped, err := r.clip(ctx, message.Content, r.maxLength)
			if err != nil {
				return none, err
			}
			messages[i].Content, skipped = clipped.Part, skipped+clipped.Skipped
		}
		rendered, err := r.Recipe.Chat.Render(ctx, r.prompt, messages)
		if err != nil {
			return none, err
		}
		encoding := r.Tokenizer.EncodeSingle(rendered, options...)
		if encoding.Dropped += skipped; encoding.Dropped == 0 || !r.Recipe.Chat.KeepsEnding {
			return encoding, nil
		}
		if ending == nil {
			ending, err = r.ending(ctx, messages)
		}
		kept := min(len(ending), len(encoding.IDs))
		copy(encoding.IDs[len(encoding.IDs)-kept:], ending[len(ending)-kept:])
		return encoding, err
	}
}

// ending returns the tokens that close such a conversation whatever is said in it.
func (r *Route) ending(ctx context.Context, messages []tokenizer.Message) ([]int, error) {
	var ids [2][]int
	for i, filler := range []string{"0", "1 2 3 4"} {
		for j := range messages {
			messages[j].Content = filler
		}
		rendered, err := r.Recipe.Chat.Render(ctx, r.prompt, messages)
		if err != nil {
			return nil, err
		}
		ids[i] = r.Tokenizer.Encode(rendered, r.bare()...)
	}
	a, b := len(ids[0]), len(ids[1])
	for a > 0 && b > 0 && ids[0][a-1] == ids[1][b-1] {
		a, b = a-1, b-1
	}
	return ids[0][a:], nil
}
