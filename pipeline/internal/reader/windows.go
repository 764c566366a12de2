package reader

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wick/wick/internal/fair"
	"github.com/wick/wick/pipeline/internal/clip"
	"github.com/wick/wick/pipeline/internal/input"
	"github.com/wick/wick/tokenizer"
)

// A Layout says how a text is read that does not fit in one input.
type Layout struct {
	// Share is the part of the maximum length that a window takes, unless the user has set that length. Fine-tuning
	// seldom reaches a model's last positions, and it overlooks what lies there.
	Share float64
	// Overlap is how many tokens neighbouring windows have in common, if that is no more than half of one.
	Overlap int
	// Span is the most tokens in a row that must lie whole within some window.
	Span int
}

// shortWindow is a length that Share never goes below.
const shortWindow = 256

// A Document is a text of any length, with what a token classifier made of it.
type Document struct {
	Text    string
	Offsets []tokenizer.Offset // of its tokens
	Windows []Window
	Read    int // how many tokens the model read, in all the windows

	ids []int
}

// A Window is the tokens of a document from First up to End, as one input.
type Window struct {
	First, End int
	Logits     []float32 // [tokens, labels]
	Opening    []float32 // [labels], of the input's first token if that is not the document's; or nil
}

// A frame is what stands around the tokens of a window.
type frame struct {
	before, after tokenizer.Encoding
	segment       int
}

// frame returns the frame of a lone text, or of one that follows the given first text, which it calls by name.
func (r *Route) frame(ctx context.Context, name string, first *string) (f frame, err error) {
	const sample = "a"
	options := append(slices.Clip(r.Recipe.Options), tokenizer.Offsets())
	e, own := r.Tokenizer.EncodeSingle(sample, options...), 1
	if first != nil {
		if !utf8.ValidString(*first) {
			return f, input.Errorf("%s is not UTF-8", name)
		}
		clipped, err := r.clip(ctx, *first, r.maxLength)
		if err != nil {
			return f, err
		}
		e, own = r.Tokenizer.EncodePair(clipped.Part, sample, options...), 2
	}
	start := slices.IndexFunc(e.Offsets, func(o tokenizer.Offset) bool { return o.Text == own })
	if start < 0 {
		return f, errors.New("the tokenizer gives no token for the text " + sample)
	}
	end := start
	for end < len(e.IDs) && e.Offsets[end].Text == own {
		end++
	}
	if r.Recipe.OneSegment {
		clear(e.SegmentIDs)
	}
	f.before = tokenizer.Encoding{IDs: e.IDs[:start], SegmentIDs: e.SegmentIDs[:start]}
	f.after, f.segment = tokenizer.Encoding{IDs: e.IDs[end:], SegmentIDs: e.SegmentIDs[end:]}, e.SegmentIDs[start]
	if f.size() >= r.maxLength {
		return f, input.Errorf("%w: %s leaves none of the model's %d tokens for a text",
			input.ErrTooLong, name, r.maxLength)
	}
	return f, nil
}

func (f frame) size() int { return len(f.before.IDs) + len(f.after.IDs) }

func (f frame) around(ids []int) tokenizer.Encoding {
	return tokenizer.Encoding{
		IDs:        slices.Concat(f.before.IDs, ids, f.after.IDs),
		SegmentIDs: slices.Concat(f.before.SegmentIDs, slices.Repeat([]int{f.segment}, len(ids)), f.after.SegmentIDs),
	}
}

// ReadDocuments runs the whole of each text in overlapping windows, after the question if there is one.
func (r *Route) ReadDocuments(ctx context.Context, question *string, texts []string, l Layout) ([]Document, error) {
	if err := checkUTF8(texts); err != nil {
		return nil, err
	}
	documents := make([]Document, len(texts))
	var f frame
	prepare := func(ctx context.Context) (err error) {
		if f, err = r.frame(ctx, "the question", question); err != nil {
			return err
		}
		for i, text := range texts {
			if documents[i], err = r.tokenize(ctx, text); err != nil {
				return err
			}
			if room := r.room(len(documents[i].ids), f, l); !documents[i].layWindows(room, l) {
				return input.Errorf("%w: the one at index %d needs windows of at least %d tokens; %d of %d are free",
					input.ErrTooLong, i, 2*(l.Span-1), room, r.maxLength)
			}
		}
		return nil
	}
	err := r.Life.Call(ctx, func(ctx context.Context) error {
		if err := fair.Preparation.Run(ctx, 0, prepare); err != nil {
			return err
		}
		return r.readWindows(ctx, documents, f)
	})
	return documents, err
}

// tokenize takes a text in pieces, so that other work gets its turns and a cancelled call ends soon.
func (r *Route) tokenize(ctx context.Context, text string) (Document, error) {
	d, options := Document{Text: text}, append(r.bare(), tokenizer.Offsets())
	for start, words := 0, 0; start < len(text); {
		size := pieceSize(text[start:])
		if err := fair.Expect(ctx, fair.TimeFor(size)); err != nil {
			return d, err
		}
		piece, earlier := r.Tokenizer.EncodeSingle(text[start:start+size], options...), words
		for _, o := range piece.Offsets {
			o.Start, o.End, o.Word = start+o.Start, start+o.End, earlier+o.Word
			d.Offsets, words = append(d.Offsets, o), o.Word+1
		}
		d.ids, start = append(d.ids, piece.IDs...), start+size
	}
	return d, nil
}

// pieceSize ends a piece before a word if it can.
func pieceSize(text string) int {
	if len(text) <= clip.Piece {
		return len(text)
	}
	for _, boundary := range []string{" ", "\n"} {
		if at := strings.LastIndex(text[:clip.Piece], boundary); at > 0 {
			return at
		}
	}
	end := clip.Piece
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// room returns how many of a text's tokens a window holds.
func (r *Route) room(tokens int, f frame, l Layout) int {
	window := min(max(int(l.Share*float64(r.maxLength)), shortWindow), r.maxLength)
	if r.Override > 0 || f.size()+tokens <= r.maxLength || f.size() > window/2 {
		window = r.maxLength
	}
	return window - f.size()
}

// layWindows reports whether windows of that many tokens can hold every span.
func (d *Document) layWindows(room int, l Layout) bool {
	shared := min(l.Overlap, room/2)
	if len(d.ids) > room && shared < l.Span-1 {
		return false
	}
	for first, end := 0, 0; end < len(d.ids); first = end - shared {
		end = min(first+room, len(d.ids))
		d.Windows = append(d.Windows, Window{First: first, End: end})
	}
	return true
}

func (r *Route) readWindows(ctx context.Context, documents []Document, f frame) error {
	type part struct {
		*Document
		*Window
	}
	var parts []part
	for i := range documents {
		for j := range documents[i].Windows {
			parts = append(parts, part{&documents[i], &documents[i].Windows[j]})
		}
	}
	readings, err := r.readBatches(ctx, len(parts), func(_ context.Context, i int) (passage, error) {
		return passage{Encoding: f.around(parts[i].ids[parts[i].First:parts[i].End]), route: r.Layers}, nil
	})
	labels, before := len(r.Info.Labels), len(f.before.IDs)
	for i, read := range readings {
		p := parts[i]
		p.Logits, p.Read = read.Values[before*labels:][:(p.End-p.First)*labels], p.Read+read.Tokens
		if before > 0 {
			p.Opening = read.Values[:labels]
		}
	}
	return err
}
