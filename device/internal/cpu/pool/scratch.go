package pool

import (
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

// Scratch is a thread's working memory. What it hands out has undefined contents, starts on a cache line, and
// lasts until the task ends.
type Scratch struct {
	memory []float32
	used   int
}

// Floats returns n values of working memory.
func (s *Scratch) Floats(n int) []float32 {
	const line, least = 16, 1 << 14 // Go aligns blocks of at least this size to a page.
	padded := (n + line - 1) &^ (line - 1)
	if s.used+padded > len(s.memory) {
		s.memory = make([]float32, max(least, (s.used+padded)*5/4))
	}
	s.used += padded
	return s.memory[s.used-padded:][:n:n]
}

// Bytes returns n bytes of working memory.
func (s *Scratch) Bytes(n int) []byte {
	return raw.Bytes(s.Floats(round.DivUp(n, 4)))[:n:n]
}

// Mark returns a point to rewind to.
func (s *Scratch) Mark() int { return s.used }

// Rewind takes back the memory that was handed out since a mark, for a task that repeats a step.
func (s *Scratch) Rewind(mark int) { s.used = mark }

// trim keeps one huge sort from pinning its memory for good.
func (s *Scratch) trim() {
	const mostKept = 8 << 20 // floats
	if len(s.memory) > mostKept {
		s.memory = nil
	}
}
