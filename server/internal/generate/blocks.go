package generate

import (
	"context"
	"iter"
	"strings"

	"github.com/wick/wick/pipeline"
)

// A Kind says what a block holds.
type Kind int

// The kinds of block.
const (
	Thoughts Kind = iota
	Words
	Call
)

// A Block is a stretch of an answer that is all of one kind.
type Block struct {
	Kind     Kind
	ID, Name string          // of a call
	Text     strings.Builder // so far; a call's arguments
	LogProbs []LogProb       // of words, so far
	Cut      bool            // the answer reached its length in this block
}

// A BlockWriter is told of an answer block by block. Each ends before the next begins.
type BlockWriter interface {
	// Start comes first, once the model has taken the request.
	Start() error
	Begin(*Block) error
	// Add is given what has been added to the block.
	Add(b *Block, text string, logProbs []LogProb) error
	End(*Block) error
}

// Blocks hands the one answer of a request to w, and returns how it finished.
func (r *Run) Blocks(ctx context.Context, w BlockWriter) (pipeline.Finish, error) {
	c := &cutter{writer: w, logProbs: r.LogProbs}
	return c.cut(r.Pieces(ctx))
}

// A cutter turns pieces into blocks.
type cutter struct {
	writer   BlockWriter
	logProbs func(...pipeline.Piece) []LogProb

	open    *Block    // or nil
	pending []LogProb // of tokens whose text is held back
	size    Size
}

func (c *cutter) cut(pieces iter.Seq2[pipeline.Piece, error]) (finish pipeline.Finish, _ error) {
	started := false
	for piece, err := range pieces {
		if err == nil && !started {
			started, err = true, c.writer.Start()
		}
		if err == nil {
			err = c.take(piece)
		}
		if err != nil {
			return finish, err
		}
		if piece.Finish != nil {
			finish = *piece.Finish
		}
	}
	if c.open != nil {
		c.open.Cut = finish.Reason == pipeline.FinishLength
	}
	return finish, c.end()
}

func (c *cutter) take(piece pipeline.Piece) error {
	logProbs := c.logProbs(piece)
	if err := c.size.Add(len(piece.Text)+len(piece.Reasoning), len(logProbs)*(1+len(piece.Top))); err != nil {
		return err
	}
	if c.pending = append(c.pending, logProbs...); piece.Reasoning != "" {
		c.pending = nil
	}
	if err := c.add(Thoughts, piece.Reasoning); err != nil {
		return err
	}
	// A piece's text lies after a call that it finishes, and before one that it begins.
	calls := piece.ToolCalls
	for ; len(calls) > 0 && calls[0].Name == ""; calls = calls[1:] {
		if err := c.add(Call, calls[0].Arguments); err != nil {
			return err
		}
	}
	if err := c.add(Words, piece.Text); err != nil {
		return err
	}
	for _, call := range calls {
		if call.Name != "" {
			if err := c.begin(&Block{Kind: Call, ID: call.ID, Name: call.Name}); err != nil {
				return err
			}
		}
		if err := c.add(Call, call.Arguments); err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) add(kind Kind, text string) error {
	if text == "" {
		return nil
	}
	if c.open == nil || c.open.Kind != kind {
		if err := c.begin(&Block{Kind: kind}); err != nil {
			return err
		}
	}
	logProbs := []LogProb{}
	if kind == Words {
		logProbs = append(logProbs, c.pending...)
	}
	c.open.Text.WriteString(text)
	c.open.LogProbs, c.pending = append(c.open.LogProbs, logProbs...), nil
	return c.writer.Add(c.open, text, logProbs)
}

func (c *cutter) begin(b *Block) error {
	if err := c.end(); err != nil {
		return err
	}
	c.open, b.LogProbs = b, []LogProb{}
	return c.writer.Begin(b)
}

func (c *cutter) end() error {
	if c.open == nil {
		return nil
	}
	return c.writer.End(c.open)
}
