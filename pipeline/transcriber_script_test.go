package pipeline_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// A scribe is a speech model with windows of 30 s that writes what it is told: one reading for each attempt.
//
// In a reading, a number is a timestamp in seconds and a word is text. It may start with "unsure", which makes its
// text improbable, and with "silence" or "surely-silence", which raise the no-speech token. A window is in
// German, unless its first reading starts with "fr", with "perhaps-en" or with "no-language".
type scribe struct {
	tok      *tokenizer.Tokenizer
	readings []string
	prompts  []string
	warnings []string

	script  []int
	margin  float32 // of the scripted token's logit over the others
	windows int
}

// languageScores holds the logits of English, German and French.
var languageScores = map[string][]float32{"fr": {-30, -30, 0}, "perhaps-en": {0.5, 0, 0}, "no-language": {0.1, 0, 0}}

func (s *scribe) id(name string) int {
	id, _ := s.tok.ID("<|" + name + "|>")
	return id
}

func (s *scribe) Info() models.SpeechInfo {
	return models.SpeechInfo{LanguageInfo: models.LanguageInfo{VocabSize: s.tok.Size() + 1501, ContextLength: 448}, MelBins: 80, Frames: 3000}
}

func (s *scribe) Encode(features *tensor.Tensor) *tensor.Tensor { s.windows++; return features }

func (s *scribe) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	seq, size := step.Sequences()[0], s.Info().VocabSize
	logits := slices.Repeat([]float32{-100}, (seq.Tokens-seq.SkipOutputs)*size)
	if seq.Cache.Len() == 1 {
		first, _, _ := strings.Cut(s.readings[0], " ")
		scores, named := languageScores[first]
		if !named {
			scores = []float32{-30, 0, -30}
		}
		copy(logits[s.id("en"):], scores)
		return tensor.FromSlice(ids, logits)
	}
	if seq.Tokens > 1 {
		s.prompts = append(s.prompts, s.tok.Decode(tensor.ToSlice[int](ids)))
		logits[s.id("nospeech")], logits[0] = s.begin(), 0
	}
	next := logits[len(logits)-size:]
	clear(next[:26]) // the letters compete
	next[s.script[0]], s.script = s.margin, s.script[1:]
	return tensor.FromSlice(ids, logits)
}

// begin takes up the next reading, and returns the logit of the no-speech token.
func (s *scribe) begin() (noSpeech float32) {
	s.script, s.margin, noSpeech = nil, 30, -30
	for word := range strings.FieldsSeq(s.readings[0]) {
		switch seconds, err := strconv.ParseFloat(word, 64); {
		case languageScores[word] != nil:
		case word == "unsure":
			s.margin = 0.1
		case word == "silence":
			noSpeech = 1
		case word == "surely-silence":
			noSpeech = 5
		case err == nil:
			s.script = append(s.script, s.tok.Size()+int(math.Round(seconds*50)))
		default:
			s.script = append(s.script, s.tok.Encode(word)...)
		}
	}
	s.script, s.readings = append(s.script, s.id("endoftext")), s.readings[1:]
	return noSpeech
}

// babble returns sound that is as unsteady as speech.
func babble(seconds float64) []float32 {
	samples := make([]float32, int(seconds*16000))
	for i := range samples {
		samples[i] = float32(math.Sin(float64(i)/5)) * float32(1+i/4000%2*30) / 100
	}
	return samples
}

func pause(seconds int) []float32 { return make([]float32, seconds*16000) }

// dictate transcribes sound with a scribe, and describes the segments.
func dictate(t *testing.T, sound []float32, readings []string, opts ...pipeline.TranscribeOption) (string, *scribe) {
	t.Helper()
	s := &scribe{tok: succeed(tokenizer.Parse(succeed(os.ReadFile(tinyWhisper + "/tokenizer.json")))), readings: readings}
	transcriber := succeed(pipeline.NewTranscriber(s, s.tok, device.CPU()))
	defer transcriber.Close()
	var segments []string
	var done time.Duration
	opts = append(opts, pipeline.TranscribeProgress(func(d time.Duration) { done = d }),
		pipeline.TranscribeWarnings(func(w pipeline.TranscriptWarning) { s.warnings = append(s.warnings, w.String()) }))
	for segment, err := range transcriber.Transcribe(t.Context(), audio.FromSamples(sound, 16000), opts...) {
		if err != nil {
			t.Fatal(err)
		}
		segments = append(segments, fmt.Sprintf("%.1f-%.1f %s", segment.Start.Seconds(), segment.End.Seconds(), segment.Text))
		if segment.Temperature > 0 {
			segments[len(segments)-1] += fmt.Sprint(" at ", segment.Temperature)
		}
	}
	if length := time.Duration(len(sound)) * time.Second / 16000; done != length || len(s.readings) > 0 {
		t.Errorf("progress ended at %v of %v, with readings %q left", done, length, s.readings)
	}
	return strings.Join(segments, ", "), s
}

func TestTranscriptionFollowsTheTimestamps(t *testing.T) {
	loop := "0 " + strings.Repeat("ab", 60) + " 5"
	for name, c := range map[string]struct {
		sound    []float32
		readings []string
		want     string
	}{
		"one window":            {babble(9), []string{"0.4 a 4 5 b 8"}, "0.4-4.0 a, 5.0-8.0 b"},
		"exactly one window":    {babble(30), []string{"0 a 9 9 b 30"}, "0.0-9.0 a, 9.0-30.0 b"},
		"under a second":        {babble(0.4), []string{"0 hi 2"}, "0.0-0.4 hi"},
		"an unfinished segment": {babble(40), []string{"0 a 21 22 cut", "1 b 18"}, "0.0-21.0 a, 22.0-39.0 b"},
		"ended by the edge":     {babble(40), []string{"0 a 21 21 cut 29.5", "0 b 18"}, "0.0-21.0 a, 21.0-39.0 b"},
		"the model stops early": {babble(35), []string{"0 a 10", "0 b 25"}, "0.0-10.0 a, 10.0-35.0 b"},
		"no closing timestamp":  {babble(35), []string{"0 a", "0 b"}, "0.0-30.0 a, 30.0-35.0 b"},
		"words after the end":   {babble(5), []string{"0 a 5 6 invented 9"}, "0.0-5.0 a"},
		"a long pause":          {slices.Concat(babble(5), pause(70), babble(5)), []string{"0 a 5", "0.5 b 5.5"}, "0.0-5.0 a, 75.0-80.0 b"},
		"silence":               {pause(100), nil, ""},
		"nothing":               {nil, nil, ""},
		"no speech":             {babble(35), []string{"silence unsure 0 invented 2", "0 a 5"}, "30.0-35.0 a"},
		"a click":               {babble(5), []string{"surely-silence 0 you 2"}, ""},
		"likely text":           {babble(5), []string{"silence 0 yes 2"}, "0.0-2.0 yes"},
		"a guess":               {babble(5), []string{"unsure 0 guess 5", "0 a 5"}, "0.0-5.0 a at 0.2"},
		"loops":                 {babble(5), []string{loop, loop, "0 a 5"}, "0.0-5.0 a at 0.4"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, _ := dictate(t, c.sound, c.readings); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// refrain returns a reading in which the same words fill each of seven segments of 4 s.
func refrain() (reading string) {
	for i := range 7 {
		reading += fmt.Sprintf(" %d pleaseholdtheline %d", 4*i, 4*i+4)
	}
	return reading
}

func TestTrueRepetitionIsNoLoop(t *testing.T) {
	chant := "0 " + strings.Repeat("ab", 100) + " 28"
	for _, reading := range []string{refrain(), "silence" + refrain(), chant} {
		want, _ := dictate(t, babble(28), []string{reading}, pipeline.Temperatures(0))
		got, s := dictate(t, babble(28), []string{reading})
		if got != want || len(got) < 150 || len(s.warnings) > 0 {
			t.Errorf("got %q with warnings %q, want %q", got, s.warnings, want)
		}
	}
}

func TestWindowsThatAreGivenUpAreReported(t *testing.T) {
	const guess = "unsure 0 guess 5"
	text, endless := strings.Repeat("ab", 60), "0 "+strings.Repeat("ab", 200)
	loop := "0 " + text + " 5"
	for name, c := range map[string]struct {
		readings     []string
		want, reason string
	}{
		"a likely loop beats guesses": {[]string{guess, loop, guess}, "0.0-5.0 " + text, "repeated itself"},
		"a later loop is cut short":   {[]string{loop, guess, endless}, "0.0-5.0 " + text, "repeated itself"},
		"guesses":                     {[]string{"unsure 0 xy 5", guess, guess}, "0.0-5.0 xy", "was guessing"},
		"no speech":                   {[]string{"silence " + guess}, "", "heard no speech"},
	} {
		got, s := dictate(t, babble(5), c.readings, pipeline.Temperatures(0, 0, 0))
		if got != c.want || len(s.warnings) != 1 || !strings.HasPrefix(s.warnings[0], "from 0s to 5s, the model "+c.reason) {
			t.Errorf("%s: got %q with warnings %q", name, got, s.warnings)
		}
		if spared := len(s.script) > 0; s.windows != 1 || spared != slices.Contains(c.readings, endless) {
			t.Errorf("%s: %d encodings, with %d tokens spared", name, s.windows, len(s.script))
		}
	}
}

func TestLanguageComesFromSpeech(t *testing.T) {
	for name, c := range map[string]struct {
		readings  []string
		languages string // in which each window is decoded
		segments  int
	}{
		"a refrain made of tones":  {[]string{"no-language silence" + refrain(), "fr 0 a 30", "0 b 5"}, "en fr fr", 2},
		"a sentence made of tones": {[]string{"no-language silence 0 thanks 30", "fr 0 a 30", "0 b 5"}, "en fr fr", 2},
		"words in doubt":           {[]string{"perhaps-en 0 a 30", "fr 0 b 30", "0 c 5"}, "en fr fr", 3},
		"the best so far":          {[]string{"perhaps-en 0 a 30", "no-language 0 b 30", "0 c 5"}, "en en de", 3},
		"clear speech settles it":  {[]string{"0 a 30", "fr 0 b 30", "fr 0 c 5"}, "de de de", 3},
	} {
		got, s := dictate(t, babble(65), c.readings)
		var languages []string
		for _, prompt := range s.prompts {
			languages = append(languages, strings.Split(prompt, "|")[3])
		}
		if strings.Join(languages, " ") != c.languages || strings.Count(got, "-") != c.segments {
			t.Errorf("%s: got %q in %v", name, got, languages)
		}
	}
	if got, _ := dictate(t, babble(1), []string{"no-language silence 0 ja 1"}); got != "0.0-1.0 ja" {
		t.Errorf("one word of no clear language: got %q", got)
	}
}

func TestTranscriptionPrompts(t *testing.T) {
	for want, opts := range map[string][]pipeline.TranscribeOption{
		"<|startoftranscript|><|de|><|transcribe|>":                     {pipeline.Language("auto")},
		"<|startoftranscript|><|fr|><|translate|>":                      {pipeline.Language("FR_ca"), pipeline.Translate()},
		"<|startofprev|> wick<|startoftranscript|><|en|><|transcribe|>": {pipeline.Language("en"), pipeline.Hint("wick\n")},
	} {
		if _, s := dictate(t, babble(35), []string{"0 a 30", "0 b 5"}, opts...); !slices.Equal(s.prompts, []string{want, want}) {
			t.Errorf("got %q, want %s twice", s.prompts, want)
		}
	}
}
