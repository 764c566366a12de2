package speech

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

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
	tok := must(checkpoint.Tokenizer(ctx))
	var rules Rules
	if err := json.Unmarshal(must(checkpoint.ReadFile(ctx, "generation_config.json")), &rules); err != nil {
		t.Fatal(err)
	}
	return must(New(Config{Model: model, Tokenizer: tok, Rules: rules, Device: dev, KVDType: tensor.F32, Parallel: 1}))
}

func readClip(name string) []float32 {
	file := must(audio.Open(recordings + name))
	defer file.Close()
	return must(audio.ReadAll(file))
}

func decodeWindow(t *testing.T, r *Recognizer, features []float32, request Request) *attempt {
	w := &window{recording: r.newRecording(request), features: features, held: r.info.Frames * Hop, last: true}
	err := w.transcribeWindows(t.Context(), w)
	return must(w.best, err)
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
		tokens := []int{r.firstTimestamp, 2, 3, r.firstTimestamp}
		spans = append(spans, span{tokens: tokens, start: i * length, end: (i + 1) * length})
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

// listener keeps the latest prompt that its model is given.
type listener struct {
	models.SpeechModel
	prompt []int
}

func (l *listener) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	if step.Sequences()[0].Cache.Len() == ids.Len() {
		l.prompt = tensor.ToSlice[int](ids)
	}
	return l.SpeechModel.Forward(ids, step)
}

func TestEnglishOnlyModelsAreToldNoLanguageOrTask(t *testing.T) {
	c := tinyRecognizer(t).Config
	model := &listener{SpeechModel: c.Model}
	c.Model, c.Rules.Multilingual = model, new(false)
	r := must(New(c))
	a := decodeWindow(t, r, r.mel.Compute(readClip("chirps.flac")), Request{Language: "en", Temperatures: []float64{0}})
	if !slices.Equal(r.Languages(), []string{"en"}) || a.language != "en" || !slices.Equal(model.prompt, []int{r.start}) {
		t.Errorf("languages %v, heard %q, prompt %v", r.Languages(), a.language, model.prompt)
	}
}

// transformers puts the segments so far, timestamps and all, after <|startofprev|>, and keeps half a context of them.
func TestWindowsFollowEarlierTextIfTheRulesSaySo(t *testing.T) {
	c := tinyRecognizer(t).Config
	model := &listener{SpeechModel: c.Model}
	c.Model, c.Rules.ConditionOnPrevious = model, true
	r, windows := must(New(c)), 0
	var before, written []int
	check := func(time.Duration) {
		want := []int{r.start, r.languages["en"], r.transcribe}
		if len(before) > 0 {
			want = slices.Concat([]int{r.previous}, before[max(len(before)-23, 0):], want)
		}
		if !slices.Equal(model.prompt, want) {
			t.Errorf("window %d: got %v, want %v", windows, model.prompt, want)
		}
		before, windows = written, windows+1
	}
	sound := audio.FromSamples(slices.Repeat(readClip("chirps.flac"), 3), SampleRate)
	request := Request{Language: "en", Temperatures: []float64{0}, Progress: check}
	keep := func(s Segment) bool { written = append(written, s.IDs...); return true }
	err := r.Transcribe(t.Context(), sound, request, keep)
	if err != nil || windows < 3 || len(written) < 24 {
		t.Errorf("%d tokens in %d windows, and error %v", len(written), windows, err)
	}
}

func TestDitherAddsNoiseOfTheStatedDeviation(t *testing.T) {
	r, random := tinyRecognizer(t), rand.New(rand.NewPCG(3, 4))
	silence, noise := make([]float32, 4*SampleRate), make([]float32, 4*SampleRate)
	for i := range noise {
		noise[i] = float32(0.01 * random.NormFloat64())
	}
	want := r.mel.Compute(noise)
	r.Features.Dither = 0.01
	difference := 0.0
	for i, v := range r.extract(silence, len(silence)) {
		difference += float64(v-want[i]) / float64(len(want))
	}
	if math.Abs(difference) > 0.2*decibel || slices.Max(silence) != 0 {
		t.Errorf("the mean level is off by %.2f dB, and the samples reach %v", difference/decibel, slices.Max(silence))
	}
}
