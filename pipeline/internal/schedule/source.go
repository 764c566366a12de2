package schedule

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// SourceInputs returns those of a job whose memory is what the model, a models.EncoderDecoder, makes of some ids. The
// job's first step encodes them, unless a running or recent job had the same. They must not change.
func SourceInputs(ids []int) *Inputs {
	wide := make([]int64, len(ids))
	for i, id := range ids {
		wide[i] = ^int64(id) // As floats these are NaNs, so they hash like no memory of use.
	}
	return &Inputs{source: ids, MemoryHash: sha256.Sum256(raw.Bytes(wide))}
}

// unencoded returns the number of tokens that the encoder has still to read for the sequence.
func (seq *sequence) unencoded() int {
	if seq.memory != nil {
		return 0
	}
	return len(seq.Inputs.source)
}

// encode gives a memory to the parts that lack theirs, in one pass. It lies outside every scope.
func (s *Scheduler) encode(batch []part) error {
	var ids []int
	var sequences []nn.Sequence
	var readers []*sequence
	for _, p := range batch {
		if n := p.unencoded(); n > 0 {
			ids, readers = append(ids, p.Inputs.source...), append(readers, p.sequence)
			sequences = append(sequences, nn.Sequence{Tokens: n})
		}
	}
	if readers == nil {
		return nil
	}
	encode := func(ids *tensor.Tensor) *tensor.Tensor {
		return s.model.(models.EncoderDecoder).Encode(ids, nn.NewStep(ids, sequences...))
	}
	memories := tensor.WithPrecision(tensor.FromSlice(s.device, ids), s.config.Precision, encode)
	if want := []int{len(ids), s.model.Info().MemoryWidth}; !slices.Equal(memories.Shape(), want) {
		return fmt.Errorf("the encoder returned a tensor of shape %v, not %v", memories.Shape(), want)
	}
	start := 0
	for i, seq := range readers {
		if seq.memory = memories.Narrow(0, start, sequences[i].Tokens); len(readers) > 1 {
			seq.memory = seq.memory.Clone() // so that a job that is kept does not keep the others' too
		}
		start += sequences[i].Tokens
	}
	return nil
}
