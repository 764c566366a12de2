package tensor_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// The operation suite checks both against PyTorch. They must also agree exactly, or a text's result would depend on
// the length of the others in its batch.
func TestRaggedAttentionIsAttentionToFreshKVs(t *testing.T) {
	dev, source := device.CPU(), rand.NewPCG(3, 3)
	for _, rows := range [][]int{{}, {1}, {5, 0, 17, 3}, {256, 65}, {9, 257}} {
		for _, opts := range []tensor.KVAttentionOptions{{Scale: 0.2}, {Causal: true}, {Causal: true, Window: 70}} {
			total, spans := 0, make([]tensor.KVSpan, len(rows))
			for i, n := range rows {
				total, spans[i] = total+n, tensor.KVSpan{Rows: n, KV: tensor.NewKV(tensor.F32)}
			}
			heads := func(n int) *tensor.Tensor { return tensor.Normal(dev, tensor.F32, source, 0, 1, total, n, 20) }
			q, k, v := heads(6), heads(2), heads(2)
			tensor.StoreKV(k, v, spans...)
			if !bytes.Equal(tensor.RaggedAttention(q, k, v, opts, rows...).Bytes(), tensor.KVAttention(q, opts, spans...).Bytes()) {
				t.Errorf("they differ for %v rows with %+v", rows, opts)
			}
		}
	}
}

func TestRaggedAttentionChecksItsShapes(t *testing.T) {
	heads := func(n int) *tensor.Tensor { return tensor.Ones(device.CPU(), tensor.F32, 4, n, 8) }
	var plain tensor.KVAttentionOptions
	wantError(t, "leave 1 rows", func() { tensor.RaggedAttention(heads(2), heads(2), heads(2), plain, 3) })
	wantError(t, "-1 rows", func() { tensor.RaggedAttention(heads(2), heads(2), heads(2), plain, -1, 5) })
	wantError(t, "do not match", func() { tensor.RaggedAttention(heads(3), heads(2), heads(2), plain, 4) })
	wantError(t, "do not match", func() { tensor.RaggedAttention(heads(2), heads(2), heads(1), plain, 4) })
}
