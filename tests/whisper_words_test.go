package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func init() {
	deviceChecks["whisper words"] = func(t *testing.T, dev *device.Device) {
		cases := whisperReference[[]timedSpeech]("words.json")
		if !dev.IsCPU() {
			cases = cases[len(cases)-1:] // with beams; a simulated GPU is slow
		}
		for _, c := range cases {
			opts := []pipeline.Option{pipeline.Device(dev), pipeline.KVDType(tensor.F32)}
			transcriber := must(pipeline.OpenTranscriber(t.Context(), c.seededFolder(t), opts...))
			c.require(t, c.firstWindow(t, transcriber), 0, 1e-4)
			transcriber.Close()
		}
	}
}

// A timedSpeech is what transformers makes of one window, with Keys added to generation_config.json.
type timedSpeech struct {
	Model, Clip, Language, Heard string
	Keys                         map[string]any
	Segments                     []struct {
		IDs   []int
		Words []struct {
			Text                    string
			Start, End, Probability float64
		}
	}
}

func (c timedSpeech) seededFolder(t *testing.T) string {
	folder, keys := t.TempDir(), map[string]any{}
	path := filepath.Join(folder, "generation_config.json")
	must(0, os.CopyFS(folder, os.DirFS("../"+c.Model)))
	must(0, json.Unmarshal(must(os.ReadFile(path)), &keys))
	maps.Copy(keys, c.Keys)
	return must(folder, os.WriteFile(path, must(json.Marshal(keys)), 0o600))
}

func (c timedSpeech) firstWindow(t *testing.T, transcriber *pipeline.Transcriber, opts ...pipeline.TranscribeOption) heardWindow {
	sound := must(audio.Open("testdata/whisper/" + c.Clip))
	defer sound.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var heard heardWindow
	opts = append(opts, pipeline.Language(c.Language), pipeline.Temperatures(0), pipeline.WordTimestamps(),
		pipeline.TranscribeProgress(func(done time.Duration) { heard.done = done; cancel() }))
	for segment, err := range transcriber.Transcribe(ctx, sound, opts...) {
		if ctx.Err() == nil {
			heard.segments = append(heard.segments, must(segment, err))
		}
	}
	return heard
}

type heardWindow struct {
	segments []pipeline.Segment
	done     time.Duration // where the next one starts, and so the latest time of a word
}

// require wants transformers' tokens and words, and times and probabilities within the given bounds.
func (c timedSpeech) require(t *testing.T, got heardWindow, within time.Duration, probWithin float64) {
	t.Helper()
	name := fmt.Sprint(c.Model, " ", c.Clip, " ", c.Language, c.Keys)
	if len(got.segments) != len(c.Segments) || len(c.Segments) == 0 {
		t.Errorf("%s:\ngot  %v\nwant %v", name, got.segments, c.Segments)
		return
	}
	at := func(seconds float64) time.Duration {
		return min(time.Duration(math.Round(seconds*1000))*time.Millisecond, got.done)
	}
	var worst time.Duration
	for i, want := range c.Segments {
		s := got.segments[i]
		if !slices.Equal(s.IDs, want.IDs) || len(s.Words) != len(want.Words) || s.Language != c.Heard {
			t.Errorf("%s:\ngot  %v\nwant %s %v", name, s, c.Heard, want)
			continue
		}
		for j, word := range want.Words {
			w := s.Words[j]
			off := max((w.Start - at(word.Start)).Abs(), (w.End - at(word.End)).Abs())
			if worst = max(worst, off); w.Text != word.Text || off > within || math.Abs(w.Probability-word.Probability) > probWithin {
				t.Errorf("%s: got %+v, want %+v", name, w, word)
			}
		}
	}
	t.Logf("%s: words are off by up to %v", name, worst)
}

func TestRealWhisperWordsAndBeamsMatchTransformers(t *testing.T) {
	for _, c := range whisperReference[[]timedSpeech]("words_real.json") {
		beams, _ := c.Keys["num_beams"].(float64)
		transcriber := openRealWhisper(t, c.Model)
		c.require(t, c.firstWindow(t, transcriber, pipeline.TranscribeBeams(int(beams))), 40*time.Millisecond, 0.01)
		transcriber.Close()
	}
}

func TestRealWhisperTimesWordsWhenQuantized(t *testing.T) {
	c := whisperReference[[]timedSpeech]("words_real.json")[3]
	c.require(t, c.firstWindow(t, openRealWhisper(t, c.Model, pipeline.Quantize("q8_0"))), 40*time.Millisecond, 0.1)
}

func TestStaleAlignmentHeadsFailOnlyWords(t *testing.T) {
	c := timedSpeech{Model: "weights/tiny-distil-whisper", Keys: map[string]any{"alignment_heads": [][]int{{7, 0}}}}
	transcriber := must(pipeline.OpenTranscriber(t.Context(), c.seededFolder(t)))
	defer transcriber.Close()
	if len(transcribeFile(t, transcriber, "testdata/whisper/chirps.flac", pipeline.Temperatures(0))) == 0 {
		t.Error("nothing was heard")
	}
	var failure error
	for _, err := range transcriber.Transcribe(t.Context(), audio.FromSamples(nil, 16000), pipeline.WordTimestamps()) {
		failure = err
	}
	if !strings.Contains(fmt.Sprint(failure), "alignment_heads names head 0 of layer 7") {
		t.Errorf("got %v", failure)
	}
}
