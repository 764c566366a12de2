package tests

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/internal/testing/wer"
	"github.com/wick/wick/pipeline"
)

// A longSpeech is a text for espeak-ng, and what transformers heard in it.
type longSpeech struct {
	Name, Model, Heard string
	Said               []string
}

func (c longSpeech) say(t *testing.T) string {
	return makeSound(t, "speech.wav", strings.Join(c.Said, " "), "espeak-ng -v en-us -s 150 --stdin -w")
}

// wordErrors returns the fewest words to change, add or drop to turn one text into the other.
func wordErrors(said, heard string) int { return wer.Align(wer.Words(said), wer.Words(heard)).Errors }

func (c longSpeech) requireErrorRateOfTransformers(t *testing.T, heard string) {
	t.Helper()
	said := strings.Join(c.Said, " ")
	words := float64(len(strings.Fields(said)))
	got, want := 100*float64(wordErrors(said, heard))/words, 100*float64(wordErrors(said, c.Heard))/words
	t.Logf("%s, %s: a word error rate of %.1f%%, and %.1f%% in transformers", c.Model, c.Name, got, want)
	if got > want+2 {
		t.Errorf("that is more than two points worse: %s", heard)
	}
}

func failOnWarnings(t *testing.T) pipeline.TranscribeOption {
	return pipeline.TranscribeWarnings(func(w pipeline.TranscriptWarning) { t.Error(w) })
}

func TestRealWhisperLosesNoSentenceInFiveMinutes(t *testing.T) {
	t.Run("alone", func(t *testing.T) { checkFiveMinutes(t, 1) })
	t.Run("batched", func(t *testing.T) { checkFiveMinutes(t, 8) })
}

// No two sentences near each other share a phrase, so one that is lost or heard twice puts all the rest out of step.
func checkFiveMinutes(t *testing.T, batch int) {
	for _, c := range whisperReference[[]longSpeech]("long.json")[:2] {
		segments := transcribeFile(t, openRealWhisper(t, c.Model), c.say(t), failOnWarnings(t), pipeline.BatchWindows(batch))
		c.requireErrorRateOfTransformers(t, textOf(segments))
		got := strings.Split(strings.TrimSuffix(textOf(segments), "."), ".")
		if end := segments[len(segments)-1].End; len(got) != len(c.Said) || end < 5*time.Minute {
			t.Fatalf("%s: heard %d of %d sentences, until %v: %q", c.Model, len(got), len(c.Said), end, got)
		}
		// The models mishear some of espeak-ng's words, but never so many that another sentence is nearer.
		for i, said := range c.Said {
			wrong := wordErrors(said, got[i])
			words, heard := strings.Fields(plainWords(said)), strings.Fields(plainWords(got[i]))
			missed := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return slices.Contains(heard, w) })
			nearer := slices.ContainsFunc(c.Said, func(other string) bool { return wordErrors(other, got[i]) < wrong })
			if nearer || 3*len(missed) > len(words) {
				t.Errorf("%s: heard %q for %q", c.Model, got[i], said)
			}
		}
		for i := 1; i < len(segments); i++ {
			if segments[i].Start < segments[i-1].End || segments[i].End <= segments[i].Start {
				t.Errorf("%s: %v follows %v", c.Model, segments[i], segments[i-1])
			}
		}
	}
}

func TestRealWhisperKeepsTrueRepetition(t *testing.T) {
	for _, c := range whisperReference[[]longSpeech]("long.json")[2:] {
		segments := transcribeFile(t, openRealWhisper(t, c.Model), c.say(t), failOnWarnings(t))
		c.requireErrorRateOfTransformers(t, textOf(segments))
		repeats := slices.ContainsFunc(segments, func(s pipeline.Segment) bool { return s.CompressionRatio > 2.4 })
		if !repeats || slices.ContainsFunc(segments, func(s pipeline.Segment) bool { return s.Temperature > 0 }) {
			t.Errorf("%s: want repetitive text, all from temperature 0; got %v", c.Name, segments)
		}
	}
}

func TestRealWhisperTakesNoLanguageFromTones(t *testing.T) {
	transcriber := openRealWhisper(t, whisperTiny)
	speech := makeSound(t, "es.wav", "Buenos días. Mi hermano vive en una casa muy grande cerca del mar. "+
		"Mañana vamos a comer con toda la familia. Gracias por llamar.", "espeak-ng -v es -s 150 --stdin -w")
	for name, formula := range map[string]string{
		"ringing": "0.2*(sin(2*PI*440*t)+sin(2*PI*480*t))*lt(mod(t,6),2)",
		"a tune":  "st(0,2*PI*220*t*pow(2,mod(floor(t*3)*7,12)/12));0.2*exp(-4*mod(t,1/3))*(sin(ld(0))+sin(3*ld(0))/3)",
	} {
		command := "ffmpeg -v error -f lavfi -i aevalsrc='" + formula + "':s=22050:d=42 -i " + speech
		got := transcribeFile(t, transcriber, makeSound(t, "call.wav", "", command+" -filter_complex concat=v=0:a=1"))
		wrong := func(s pipeline.Segment) bool { return s.Language != "es" || s.End < 42*time.Second }
		if slices.ContainsFunc(got, wrong) || !strings.Contains(textOf(got), "familia") {
			t.Errorf("%s, then Spanish: got %v", name, got)
		}
	}
}
