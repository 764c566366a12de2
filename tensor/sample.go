package tensor

import "github.com/wick/wick/internal/backend"

func init() { backend.SampleTensor = sample }

func sample(choices []backend.Choice, logits any, draws []backend.Draw) {
	t := logits.(*Tensor)
	op := begin("Sample", t)
	defer op.end()
	op.backend.(backend.Sampler).Sample(choices, op.dense(t, F32).view, draws)
}
