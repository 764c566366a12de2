package pipeline_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

// A scribe takes one window at a time, so these cases have a pause only in the first, which is always alone.
func TestABatchIsCutAtPauses(t *testing.T) {
	paused := slices.Concat(drone(24), pause(1), drone(10))
	for name, c := range map[string]struct {
		sound    []float32
		readings []string
		want     string
	}{
		"at the pause":          {paused, []string{"0 a 23.4", "0.5 b 10"}, "0.0-23.4 a, 25.0-34.5 b"},
		"a timestamp alone":     {paused, []string{"0 a 23.4 23.4", "0.5 b 10"}, "0.0-23.4 a, 25.0-34.5 b"},
		"the model stops early": {paused, []string{"0 a 10", "0 b 14", "0.5 c 10"}, "0.0-10.0 a, 10.0-24.0 b, 25.0-34.5 c"},
		"an unfinished segment": {paused, []string{"0 a 23 23 cut", "0 b 1", "0.5 c 10"}, "0.0-23.0 a, 23.0-24.0 b, 25.0-34.5 c"},
		"no pause":              {drone(40), []string{"0 a 21 22 cut", "1 b 18"}, "0.0-21.0 a, 22.0-39.0 b"},
		"silence":               {pause(100), nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := dictate(t, c.sound, c.readings, pipeline.BatchWindows(2), pipeline.Language("de"))
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// drone is unsteady, and never quiet.
func drone(seconds int) []float32 {
	samples := make([]float32, seconds*16000)
	for i := range samples {
		samples[i] = float32(math.Sin(float64(i)/float64(2+i/4000%3*5))) / 4
	}
	return samples
}

// phrases returns sound with a pause in each window of the tiny model, which hears 4 s.
func phrases(count int) (sound []float32) {
	for i := range count {
		sound = slices.Concat(sound, drone(4)[i*1000:][:48000], pause(1)[:8000])
	}
	return sound
}

func TestBatchedWindowsShareStepsAndKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transcriber, model := openSpeechSpy(t, pipeline.MaxBatch(4))
		run := func(batch int) []pipeline.Segment {
			opts := []pipeline.TranscribeOption{pipeline.Language("en"), pipeline.Temperatures(0), pipeline.BatchWindows(batch)}
			return succeed(transcribeAll(t.Context(), transcriber, audio.FromSamples(phrases(6), 16000), opts...))
		}
		two, wide := run(2), run(100)
		if !sameTranscript(two, wide) || !reflect.DeepEqual(wide, run(100)) || model.widestStep != 4 {
			t.Errorf("steps of up to %d windows gave\n%v\nand those of two\n%v", model.widestStep, wide, two)
		}
		for i, s := range wide[1:] {
			if s.Start < wide[i].End || s.Start < s.WindowStart || s.End > s.WindowStart+4*time.Second {
				t.Errorf("%v follows %v", s, wide[i])
			}
		}
	})
}

func TestWordsOfABatchAreInOrderAndJoinToTheText(t *testing.T) {
	transcriber := succeed(pipeline.OpenTranscriber(t.Context(), "../weights/tiny-whisper-turbo", pipeline.Quantize("q8_0")))
	defer transcriber.Close()
	segments := succeed(transcribeAll(t.Context(), transcriber, audio.FromSamples(phrases(3), 16000), pipeline.Language("zh"),
		pipeline.Temperatures(0, 1), pipeline.BatchWindows(3), pipeline.TranscribeBeams(2), pipeline.WordTimestamps()))
	var end time.Duration
	for _, s := range segments {
		text := ""
		for _, word := range s.Words {
			if word.Start < end || word.End < word.Start || !(word.Probability > 0 && word.Probability <= 1) {
				t.Errorf("%+v follows a word that ends at %v", word, end)
			}
			text, end = text+word.Text, word.End
		}
		if text != s.Text {
			t.Errorf("the words of %q are %v", s.Text, s.Words)
		}
	}
	if end < 7*time.Second {
		t.Errorf("the words end at %v", end)
	}
}

func TestSoundBeforeAnErrorIsTranscribed(t *testing.T) {
	reads := 0
	broken := broadcast{func() error {
		if reads++; reads > 2 {
			return io.ErrUnexpectedEOF
		}
		return nil
	}}
	segments, err := transcribeAll(t.Context(), openTinyWhisper(t), broken, pipeline.Temperatures(0))
	if len(segments) == 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v and %v", segments, err)
	}
}

func TestWordsNeedAnAligner(t *testing.T) {
	transcriber, _ := openSpeechSpy(t)
	_, err := transcribeAll(t.Context(), transcriber, audio.FromSamples(nil, 16000), pipeline.WordTimestamps())
	if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(fmt.Sprint(err), "models.SpeechAligner") {
		t.Errorf("got %v", err)
	}
}
