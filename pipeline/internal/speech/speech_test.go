package speech

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/whisper"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

const recordings = "../../../tests/testdata/whisper/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tinyRecognizer(t *testing.T) *Recognizer {
	ctx, dev := t.Context(), device.CPU()
	checkpoint := must(loader.Open(ctx, "../../../weights/tiny-whisper"))
	t.Cleanup(func() { checkpoint.Close() })
	config := must(whisper.ParseConfig(must(checkpoint.Config(ctx))))
	model := must(nn.Load(must(checkpoint.Weights(ctx)), dev, func(p nn.Params) *whisper.Model { return whisper.Load(p, config) }))
	var rules Rules
	if err := json.Unmarshal(must(checkpoint.ReadFile(ctx, "generation_config.json")), &rules); err != nil {
		t.Fatal(err)
	}
	return must(New(Config{model, must(checkpoint.Tokenizer(ctx)), rules, dev, tensor.F32, 1}))
}

func readClip(name string) []float32 {
	file := must(audio.Open(recordings + name))
	defer file.Close()
	return must(audio.ReadAll(file))
}

func TestWindowMatchesTransformers(t *testing.T) {
	var recorded struct {
		Greedy []struct {
			Language, Heard string
			Translate       bool
			Prompt, Tokens  []int
		}
	}
	if err := json.Unmarshal(must(os.ReadFile(recordings+"tiny.json")), &recorded); err != nil || len(recorded.Greedy) == 0 {
		t.Fatal("no cases:", err)
	}
	r := tinyRecognizer(t)
	features := r.mel.Compute(readClip("chirps.flac"))
	for _, want := range recorded.Greedy {
		request := Request{Language: want.Language, Translate: want.Translate, Prompt: want.Prompt, Temperatures: []float64{0}}
		got := must(r.listen(t.Context(), features, &request))
		if got.language != want.Heard || !slices.Equal(got.tokens, want.Tokens) {
			t.Errorf("%+v:\ngot  %s %v\nwant %s %v", request, got.language, got.tokens, want.Heard, want.Tokens)
		}
	}
}

func TestOnlySpeechIsUnsteady(t *testing.T) {
	r, random := tinyRecognizer(t), rand.New(rand.NewPCG(1, 2))
	size, speech := r.info.Frames*Hop, readClip("en.mp3")
	hiss := func(int) float64 { return 0.05 * random.NormFloat64() }
	hum := func(i int) float64 { return 0.5 * math.Sin(2*math.Pi*50*float64(i)/SampleRate) }
	dither := func(int) float64 { return math.Round(random.Float64()-random.Float64()) / 32768 }
	for name, c := range map[string]struct {
		background func(int) float64
		volume     float64 // of the speech, whose own RMS is 0.09
	}{"hiss": {hiss, 0.48}, "hum": {hum, 0.032}, "dither": {dither, 0.0032}} {
		for _, onset := range []int{0, size / 2, size} {
			samples := make([]float32, size)
			for i := range samples {
				if samples[i] = float32(c.background(i)); i >= onset {
					samples[i] += float32(c.volume) * speech[i-onset]
				}
			}
			if got := r.steadyUntil(r.mel.Compute(samples), 0, size); got < onset-SampleRate/10 || got > onset+leadIn {
				t.Errorf("speech from sample %d over %s: steady until %d", onset, name, got)
			}
		}
	}
}

// listener keeps the first ids that its model is given.
type listener struct {
	models.SpeechModel
	prompt []int
}

func (l *listener) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if l.prompt == nil {
		l.prompt = tensor.ToSlice[int](ids)
	}
	return l.SpeechModel.Forward(ids, step)
}

func TestEnglishOnlyModelsAreToldNoLanguageOrTask(t *testing.T) {
	c := tinyRecognizer(t).Config
	model := &listener{SpeechModel: c.Model}
	c.Model, c.Rules.Multilingual = model, false
	r := must(New(c))
	a := must(r.listen(t.Context(), r.mel.Compute(readClip("chirps.flac")), &Request{Language: "en", Temperatures: []float64{0}}))
	if !slices.Equal(r.Languages(), []string{"en"}) || a.language != "en" || !slices.Equal(model.prompt, []int{r.start}) {
		t.Errorf("languages %v, heard %q, prompt %v", r.Languages(), a.language, model.prompt)
	}
}
