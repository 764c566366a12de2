package tests

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const inputTable = "model.language_model.embed_tokens_per_layer"

// transformers gives an image's tokens the per-layer embedding of the padding token. So if that is the reference's
// token at a position, a span with its embedding must give the reference's logits, whatever id it covers.
func TestSpansTakeThePerLayerEmbeddingOfPadding(t *testing.T) {
	const at = 40
	c, dev := decoderCaseNamed("tiny-gemma4"), device.CPU()
	config, weights := c.files(t)
	id, text := c.open(t, dev).IDs[at], config["text_config"].(map[string]any)
	text["pad_token_id"] = id
	r := c.openWith(t, config, weights, dev)

	table := must(weights.Tensor("model.language_model.embed_tokens.weight", dev))
	embedding := table.Narrow(0, id, 1).To(tensor.F32).MulScalar(math.Sqrt(text["hidden_size"].(float64)))
	inputs := &nn.Inputs{Spans: []nn.Span{{Start: at, Embeddings: embedding}}}
	ids, cache := slices.Clone(r.IDs), nn.NewCache(tensor.F32)
	ids[at] = id + 1
	for chunk := range slices.Chunk(ids[:48], 16) {
		r.Forward(chunk, nn.Sequence{Tokens: len(chunk), Cache: cache, Inputs: inputs})
	}
	r.Feed(t, cache, 60)
}

func TestMappedEmbeddingIsTheLoadedOne(t *testing.T) {
	for _, mix := range []string{"f16", "q8_0"} {
		weights := must(openCheckpoint(t, "../weights/tiny-llama", loader.Quantize(mix)).Weights(t.Context()))
		both := must(nn.Load(weights, device.CPU(), func(p nn.Params) []nn.Layer {
			p = p.Sub("model.embed_tokens")
			return []nn.Layer{nn.LoadMappedEmbedding(p, 320, 64), nn.LoadEmbedding(p, 320, 64)}
		}))
		for _, count := range []int{0, 3, 9000} { // The last is enough for several threads.
			ids := tensor.FromSlice(device.CPU(), squareIDs(count), count)
			if !slices.Equal(tensor.ToSlice[float32](both[0].Forward(ids)), tensor.ToSlice[float32](both[1].Forward(ids))) {
				t.Errorf("%s: the vectors of %d ids differ", mix, count)
			}
		}
		err := tensor.Try(func() { both[0].Forward(tensor.FromSlice(device.CPU(), []int{320})) })
		if err == nil || !strings.Contains(err.Error(), "id 320 is out of range") {
			t.Errorf("%s: got error %v", mix, err)
		}
	}
}

func TestMappedEmbeddingAfterCloseIsAnError(t *testing.T) {
	checkpoint := must(loader.Open(t.Context(), "../weights/tiny-gemma4"))
	table := must(nn.Load(must(checkpoint.Weights(t.Context())), device.CPU(), func(p nn.Params) nn.Layer {
		return nn.LoadMappedEmbedding(p.Sub(inputTable), 320, 56)
	}))
	checkpoint.Close()
	if tensor.Try(func() { table.Forward(tensor.FromSlice(device.CPU(), []int{1})) }) == nil {
		t.Error("it read a closed file")
	}
}
