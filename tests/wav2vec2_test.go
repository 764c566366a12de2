package tests

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/wav2vec2"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

const wav2vec2Base = "facebook/wav2vec2-base-960h"

func init() {
	deviceChecks["wav2vec2"] = func(t *testing.T, dev *device.Device) {
		checkWav2vec2(t, dev, "../weights/tiny-wav2vec2", 1e-4)
		checkWav2vec2(t, dev, "../weights/tiny-wav2vec2-stable", 1e-4)
	}
}

func checkWav2vec2(t *testing.T, dev *device.Device, name string, tolerance float64) {
	var references map[string]struct {
		Clip   string
		Words  []string
		Frames [][2]time.Duration // in which each starts and ends
		Logits []float32          // of the first half second
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/wav2vec2.json")), &references))
	want := references[name[strings.LastIndex(name, "/")+1:]]

	checkpoint := must(loader.Open(t.Context(), name))
	defer checkpoint.Close()
	config := must(wav2vec2.ParseConfig(must(checkpoint.Config(t.Context()))))
	load := func(p nn.Params) *wav2vec2.Model { return wav2vec2.Load(p, config) }
	model := must(nn.Load(must(checkpoint.Weights(t.Context())), dev, load))
	sound := must(audio.Open("testdata/whisper/" + want.Clip))
	defer sound.Close()
	logits := model.Forward(tensor.FromSlice(dev, must(audio.ReadAll(sound))[:8000]))
	requireWithin(t, name, tensor.ToSlice[float32](logits), want.Logits, tolerance)

	transcriber := must(pipeline.OpenTranscriber(t.Context(), name, pipeline.Device(dev)))
	defer transcriber.Close()
	var words []string
	var frames [][2]time.Duration
	for _, s := range transcribeFile(t, transcriber, "testdata/whisper/"+want.Clip, pipeline.WordTimestamps()) {
		for _, word := range s.Words {
			const hop = 20 * time.Millisecond
			words = append(words, strings.TrimPrefix(word.Text, " "))
			frames = append(frames, [2]time.Duration{word.Start / hop, word.End / hop})
		}
	}
	if len(words) < 5 || !slices.Equal(words, want.Words) || !slices.Equal(frames, want.Frames) {
		t.Errorf("%s:\ngot  %q %d\nwant %q %d", name, words, frames, want.Words, want.Frames)
	}
}

func TestRealWav2vec2MatchesTransformers(t *testing.T) {
	requireRealModels(t)
	checkWav2vec2(t, device.CPU(), wav2vec2Base, 1e-3)
}
