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

func decodeWindow(t *testing.T, r *Recognizer, features []float32, request Request) *attempt {
	w := &window{recording: r.newRecording(request), features: features, held: r.info.Frames * Hop, last: true}
	return must(w.run(t.Context()))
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
		got := decodeWindow(t, r, features, request)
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
			if got := r.pauseUntil(r.mel.Compute(samples), 0, size); got < onset-SampleRate/10 || got > onset+leadIn {
				t.Errorf("speech from sample %d over %s: steady until %d", onset, name, got)
			}
		}
	}
}

// longRecognizer has windows of 30 s, which its model cannot take.
func longRecognizer(t *testing.T) *Recognizer {
	r := tinyRecognizer(t)
	r.info.Frames = 3000
	return r
}

func TestTelephoneTonesAreAPause(t *testing.T) {
	r, random, speech := longRecognizer(t), rand.New(rand.NewPCG(1, 2)), readClip("es.mp3")
	const size, onset = 30 * SampleRate, 13 * SampleRate
	for name, c := range map[string]struct{ low, high, on, period, noise, volume float64 }{
		"American ringing":      {440, 480, 2, 6, 0, 1},
		"European ringing":      {425, 425, 1, 5, 0.002, 1},
		"British ringing":       {400, 450, 0.4, 0.6, 0.0001, 1},
		"busy":                  {480, 620, 0.5, 1, 0.001, 1},
		"beeps over soft words": {1000, 1000, 0.7, 1.53, 0, 0.03},
	} {
		samples := make([]float32, size)
		for i := range samples {
			at := float64(i) / SampleRate
			if samples[i] = float32(c.noise * random.NormFloat64()); math.Mod(at, c.period) < c.on {
				samples[i] += float32(0.2 * (math.Sin(2*math.Pi*c.low*at) + math.Sin(2*math.Pi*c.high*at)))
			}
		}
		if got := r.pauseUntil(r.mel.Compute(samples), 0, size); got != size {
			t.Errorf("%s: a pause until sample %d", name, got)
		}
		for i, v := range speech {
			samples[onset+i] += float32(c.volume) * v
		}
		if got := r.pauseUntil(r.mel.Compute(samples), 0, size); got < onset-SampleRate/10 || got > onset+leadIn {
			t.Errorf("%s, and speech from sample %d: a pause until %d", name, onset, got)
		}
	}
}

func TestRepeatedTextMustBeHeardAgain(t *testing.T) {
	const length = 2 * SampleRate
	r, phrase := longRecognizer(t), readClip("en.mp3")[:length]
	var repeated []float32
	for _, rate := range []int{16000, 16500, 15600, 16200, 15700, 16000, 16000} { // no two the same
		repeated = append(repeated, must(audio.ReadAll(must(audio.Resample(audio.FromSamples(phrase, rate), SampleRate))))...)
	}
	var spans []span
	for i := range 6 {
		spans = append(spans, span{[]int{r.firstTimestamp, 2, 3, r.firstTimestamp}, i * length, (i + 1) * length})
	}
	varied := slices.Concat(readClip("en.mp3"), readClip("de.mp3"), readClip("es.mp3"))
	for name, sound := range map[string][]float32{"repeated": repeated, "varied": varied, "silent": nil} {
		samples := make([]float32, 30*SampleRate)
		copy(samples, sound)
		w := &window{recording: r.newRecording(Request{}), features: r.mel.Compute(samples), held: len(samples)}
		if got := w.repeatsUnheard(spans); got != (name != "repeated") {
			t.Errorf("%s sound: got %v", name, got)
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
	a := decodeWindow(t, r, r.mel.Compute(readClip("chirps.flac")), Request{Language: "en", Temperatures: []float64{0}})
	if !slices.Equal(r.Languages(), []string{"en"}) || a.language != "en" || !slices.Equal(model.prompt, []int{r.start}) {
		t.Errorf("languages %v, heard %q, prompt %v", r.Languages(), a.language, model.prompt)
	}
}
