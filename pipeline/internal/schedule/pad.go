package schedule

import (
	"slices"

	"github.com/wick/wick/internal/round"
	"github.com/wick/wick/nn"
)

// A GPU replays a step whose sizes it has seen before, and its products take rows by the tile. So steps are padded to a
// few sizes, with one more sequence whose results nobody reads.
const (
	fewRows  = 4  // Up to here each row costs time, and there is no padding. Answers go on by multiples of it.
	tileRows = 64 // Prompts go by powers of two up to here, and then by multiples of it.
)

// paddedSizes returns the numbers of tokens and of outputs to compute in place of those given.
func paddedSizes(tokens, outputs int) (paddedTokens, paddedOutputs int) {
	if tokens <= fewRows {
		return tokens, outputs
	}
	if paddedOutputs = outputs; outputs > fewRows {
		paddedOutputs = round.Up(outputs, fewRows)
	}
	if tokens == outputs {
		return paddedOutputs, paddedOutputs
	}
	tokens += paddedOutputs - outputs
	return round.Up(tokens, min(round.PowerOfTwo(tokens), tileRows)), paddedOutputs
}

// pad adds the padding to a step, if it is to have any, and returns its number of outputs.
func (s *Scheduler) pad(ids []int, sequences []nn.Sequence, outputs int) ([]int, []nn.Sequence, int) {
	tokens, padded := paddedSizes(len(ids), outputs)
	extra := tokens - len(ids)
	if extra == 0 || !s.pads(extra) {
		return ids, sequences, outputs
	}
	if s.padding == nil {
		s.padding = nn.NewCache(s.config.KVDType)
	}
	seq := nn.Sequence{Tokens: extra, Cache: s.padding, SkipOutputs: extra - (padded - outputs)}
	return append(ids, slices.Repeat([]int{0}, extra)...), append(sequences, seq), padded
}

// pads reports whether a step may get that many tokens of padding. A model whose sequences start with a memory or a
// state gets none, since making those would cost more than it saves.
func (s *Scheduler) pads(tokens int) bool {
	if s.device.IsCPU() || !s.measured || s.snapshots || s.fixedBytes > 0 {
		return false
	}
	info := s.model.Info()
	return info.MemoryWidth == 0 && tokens <= info.ContextLength
}

// dropPadding gives back its pages.
func (s *Scheduler) dropPadding() {
	if s.padding != nil && s.padding.Len() > 0 {
		s.padding.Truncate(0)
	}
}
