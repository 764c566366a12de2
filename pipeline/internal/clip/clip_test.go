package clip

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func countWords(_ context.Context, text string) (int, error) { return len(strings.Fields(text)), nil }

func TestAHugeTextCostsOnePiece(t *testing.T) {
	const words = 1 << 20
	read := 0
	text := strings.Repeat("word ", words)
	got, err := Start(t.Context(), text, 512, func(ctx context.Context, s string) (int, error) {
		read += len(s)
		return countWords(ctx, s)
	})
	total := len(strings.Fields(got.Part)) + got.Skipped
	if err != nil || read > Piece || len(got.Part) > Piece || total < words-words/100 || total > words+words/100 {
		t.Errorf("read %d bytes, kept %d and estimated %d words: %v", read, len(got.Part), total, err)
	}
}

func TestAnErrorEndsTheCount(t *testing.T) {
	calls := 0
	_, err := End(t.Context(), strings.Repeat(" ", 9*Piece), 1, func(context.Context, string) (int, error) {
		calls++
		return 0, context.Canceled
	})
	if !errors.Is(err, context.Canceled) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func FuzzClippingKeepsTheWords(f *testing.F) {
	f.Add("some words ", "x", uint16(100))
	f.Add("天", " b", uint16(3))
	f.Add(" ", "é ", uint16(40000))
	f.Fuzz(func(t *testing.T, first, second string, tokens uint16) {
		if first == "" || second == "" || !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		text := strings.Repeat(first, 2*Piece/len(first)) + strings.Repeat(second, 2*Piece/len(second))
		words := strings.Fields(text)
		n := min(int(tokens), len(words))
		start, _ := Start(t.Context(), text, n, countWords)
		if !utf8.ValidString(start.Part) || !slices.Equal(strings.Fields(start.Part)[:n], words[:n]) {
			t.Error("the first words differ")
		}
		end, _ := End(t.Context(), text, n, countWords)
		kept := strings.Fields(end.Part)
		if !utf8.ValidString(end.Part) || !slices.Equal(kept[len(kept)-n:], words[len(words)-n:]) {
			t.Error("the last words differ")
		}
	})
}
