// Package clip spares a tokenizer the part of a long text that would be cut off anyway.
package clip

import (
	"context"
	"strings"
	"unicode/utf8"
)

const (
	// Piece is how many bytes are tokenised at a time. A text of no more is never clipped.
	Piece = 64 << 10
	// margin is how many tokens lie between those that are kept and the clipped edge, which may split a word.
	margin = 256
)

// A Text is a text, or the part of it that has the tokens to be kept.
type Text struct {
	Part string
	// Skipped estimates the tokens of the rest, from the density of Part.
	Skipped int
}

// A Counter returns the number of tokens in a text.
type Counter func(ctx context.Context, text string) (int, error)

// Start returns enough of the start of text to have its first tokens.
func Start(ctx context.Context, text string, tokens int, count Counter) (Text, error) {
	return clip(ctx, text, tokens, count, func(rest string) int {
		end := Piece
		if space := strings.LastIndexByte(rest[:end], ' '); space > Piece/2 {
			return space
		}
		for !utf8.RuneStart(rest[end]) {
			end--
		}
		return end
	}, func(text string, n int) (string, string) { return text[:n], text[n:] })
}

// End returns enough of the end of text to have its last tokens.
func End(ctx context.Context, text string, tokens int, count Counter) (Text, error) {
	return clip(ctx, text, tokens, count, func(rest string) int {
		start := len(rest) - Piece
		if space := strings.IndexByte(rest[start:], ' '); space >= 0 && space < Piece/2 {
			return Piece - space
		}
		for !utf8.RuneStart(rest[start]) {
			start++
		}
		return len(rest) - start
	}, func(text string, n int) (string, string) { return text[len(text)-n:], text[:len(text)-n] })
}

// clip takes pieces from one side of text, which is UTF-8, until they have enough tokens. next gives the size of the
// first piece of a longer text, and take cuts that many bytes off.
func clip(ctx context.Context, text string, tokens int, count Counter,
	next func(rest string) int, take func(text string, n int) (taken, rest string),
) (Text, error) {
	rest, found, pieces := text, 0, 0
	for len(rest) > Piece {
		var piece string
		piece, rest = take(rest, next(rest))
		n, err := count(ctx, piece)
		if found, pieces = found+n, pieces+1; err == nil && found < tokens+2*margin {
			continue
		}
		part, _ := take(text, len(text)-len(rest))
		if err == nil && pieces > 1 { // A word that spans pieces may be one token.
			found, err = count(ctx, part)
		}
		if err != nil || found >= tokens+margin {
			return Text{part, int(float64(found) * float64(len(rest)) / float64(len(part)))}, err
		}
	}
	return Text{Part: text}, nil
}
