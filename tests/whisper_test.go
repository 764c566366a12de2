package tests

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/whisper"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func init() { deviceChecks["whisper"] = checkTinyWhisper }

func whisperReference[T any](name string) (reference T) {
	err := json.Unmarshal(must(os.ReadFile("testdata/whisper/"+name)), &reference)
	return must(reference, err)
}

func checkTinyWhisper(t *testing.T, dev *device.Device) {
	want := whisperReference[struct {
		IDs             []int
		Encoded, Logits []float32 // every 13th of the first, and all of the second
	}]("tiny.json")
	checkpoint := must(loader.Open(t.Context(), "../weights/tiny-whisper"))
	defer checkpoint.Close()
	config := must(whisper.ParseConfig(must(checkpoint.Config(t.Context()))))
	model := must(nn.Load(must(checkpoint.Weights(t.Context())), dev, func(p nn.Params) *whisper.Model { return whisper.Load(p, config) }))

	sound := must(audio.Open("testdata/whisper/chirps.flac"))
	defer sound.Close()
	mel := must(audio.NewLogMel(audio.LogMelConfig{SampleRate: 16000, Window: 400, Hop: 160, Bins: 80}))
	heard := model.Encode(tensor.FromSlice(dev, mel.Compute(must(audio.ReadAll(sound))), 80, model.Info().Frames))
	requireWithin(t, "encoder", tensor.ToSlice[float32](heard.Reshape(-1).Slice(0, 0, heard.Len(), 13)), want.Encoded, 1e-4)

	for name, chunks := range map[string][]int{"one pass": {12}, "step by step": {3, 1, 1, 7}} {
		cache := nn.NewCache(tensor.F32)
		var logits []float32
		for _, tokens := range chunks {
			ids := tensor.FromSlice(dev, want.IDs[cache.Len():][:tokens])
			logits = tensor.AppendTo(logits, model.Forward(ids, nn.NewStep(ids, nn.Sequence{Tokens: tokens, Cache: cache, Memory: heard})))
		}
		requireWithin(t, name, logits, want.Logits, 1e-4)
	}
}
