package tests

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/internal/testing/wer"
	"github.com/wick/wick/models/whisper"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// A microphone gives its samples no faster than they are spoken.
type microphone struct {
	rest  []float32
	until time.Time // when those that it has given were over
}

func (*microphone) SampleRate() int { return 16000 }

func (m *microphone) Read(samples []float32) (int, error) {
	if len(m.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(samples[:min(len(samples), 320)], m.rest)
	m.rest, m.until = m.rest[n:], m.until.Add(time.Duration(n)*time.Second/16000)
	time.Sleep(time.Until(m.until))
	return n, nil
}

// A slowWhisper takes a set time over each pass.
type slowWhisper struct {
	*whisper.Model
	pass time.Duration
}

func (s slowWhisper) Encode(features *tensor.Tensor) *tensor.Tensor {
	time.Sleep(s.pass)
	return s.Model.Encode(features)
}

// listenInSimulatedTime returns the pieces of a live transcript, and when each came. Only the passes take time.
func listenInSimulatedTime(t *testing.T, model, path string, pass time.Duration) (
	pieces []pipeline.Segment, came []time.Duration,
) {
	openRealWhisper(t, model).Close() // A download needs the real clock.
	file := must(audio.Open(path))
	defer file.Close()
	samples := must(audio.ReadAll(must(audio.Resample(file, 16000))))
	slow := pipeline.Architecture(whisper.ParseConfig, func(p nn.Params, c *whisper.Config) slowWhisper {
		return slowWhisper{whisper.Load(p, c), pass}
	})
	synctest.Test(t, func(t *testing.T) {
		transcriber, start := openRealWhisper(t, model, slow, pipeline.Threads(1)), time.Now()
		for piece, err := range transcriber.Listen(t.Context(), &microphone{samples, start}, failOnWarnings(t)) {
			pieces, came = append(pieces, must(piece, err)), append(came, time.Since(start))
		}
	})
	return pieces, came
}

func TestRealWhisperListensInTime(t *testing.T) {
	long := whisperReference[[]longSpeech]("long.json")[0]
	long.Said = long.Said[:7] // 27 s, in which the window moves
	said, offline := wer.Words(strings.Join(long.Said, " ")), []pipeline.Word(nil)
	transcriber := openRealWhisper(t, whisperTiny)
	for _, s := range transcribeFile(t, transcriber, long.say(t), pipeline.WordTimestamps()) {
		offline = append(offline, s.Words...)
	}
	var offlineWords []string
	for _, word := range offline {
		offlineWords = append(offlineWords, plainWords(word.Text))
	}
	for pass, limit := range map[time.Duration]time.Duration{time.Second: 2 * time.Second, 7 * time.Second: 14 * time.Second} {
		var heard []string
		var heardAt, delays []time.Duration
		pieces, came := listenInSimulatedTime(t, whisperTiny, long.say(t), pass)
		for i, piece := range pieces {
			for _, word := range wer.Words(piece.Text) {
				heard, heardAt = append(heard, word), append(heardAt, came[i])
			}
		}
		for _, pair := range wer.Align(offlineWords, heard).Matches {
			delays = append(delays, heardAt[pair[1]]-offline[pair[0]].End)
		}
		slices.Sort(delays)
		median, got, want := delays[len(delays)/2], wer.Align(said, heard).Percent, wer.Align(said, offlineWords).Percent
		t.Logf("passes of %v: a median delay of %v, and %.1f%% of errors against %.1f%% offline", pass, median, got, want)
		if median > limit || got > want+3 {
			t.Errorf("that is too late or too wrong: %s", textOf(pieces))
		}
	}
}
