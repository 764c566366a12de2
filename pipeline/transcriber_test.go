package pipeline_test

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

const tinyWhisper = "../weights/tiny-whisper"

func openTinyWhisper(t *testing.T, opts ...pipeline.Option) *pipeline.Transcriber {
	transcriber := succeed(pipeline.OpenTranscriber(t.Context(), tinyWhisper, opts...))
	t.Cleanup(func() { transcriber.Close() })
	return transcriber
}

func transcribeAll(ctx context.Context, t *pipeline.Transcriber, sound audio.Stream, opts ...pipeline.TranscribeOption) (segments []pipeline.Segment, _ error) {
	for segment, err := range t.Transcribe(ctx, sound, opts...) {
		if err != nil {
			return segments, err
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

// broadcast babbles for as long as next returns nil.
type broadcast struct{ next func() error }

var secondOfBabble = babble(1)

func (broadcast) SampleRate() int { return 16000 }

func (b broadcast) Read(samples []float32) (int, error) {
	return copy(samples, secondOfBabble), b.next()
}

func TestTranscriberIsRepeatableAcrossGoroutines(t *testing.T) {
	transcriber, sound := openTinyWhisper(t, pipeline.MaxBatch(2)), babble(5)
	run := func() []pipeline.Segment {
		return succeed(transcribeAll(t.Context(), transcriber, audio.FromSamples(sound, 16000), pipeline.Temperatures(0.7)))
	}
	want := run()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got := run(); len(got) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	group.Wait()
}

func TestTranscriptionStops(t *testing.T) {
	transcriber, endless := openTinyWhisper(t, pipeline.MaxBatch(1), pipeline.QueueLimit(0)), broadcast{func() error { return nil }}
	for range transcriber.Transcribe(t.Context(), endless) {
		if _, err := transcribeAll(t.Context(), transcriber, endless); !errors.Is(err, pipeline.ErrBusy) {
			t.Errorf("a second recording: got %v", err)
		}
		break
	}

	ctx, cancel := context.WithCancel(t.Context())
	if _, err := transcribeAll(ctx, transcriber, broadcast{func() error { cancel(); return nil }}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
	_, err := transcribeAll(t.Context(), transcriber, broadcast{func() error { return io.ErrClosedPipe }})
	if !errors.Is(err, io.ErrClosedPipe) || !errors.Is(err, pipeline.ErrInvalidInput) {
		t.Errorf("a broken stream: got %v", err)
	}
	for range 2 { // during a transcription, and after
		_, err = transcribeAll(t.Context(), transcriber, endless, pipeline.TranscribeProgress(func(time.Duration) { go transcriber.Close() }))
		if !errors.Is(err, pipeline.ErrClosed) {
			t.Errorf("closed: got %v", err)
		}
	}
}

func TestTranscriptionMemoryIsFlat(t *testing.T) {
	var heap []uint64
	measure := pipeline.TranscribeProgress(func(time.Duration) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap = append(heap, stats.HeapAlloc)
	})
	sound := broadcast{func() error {
		if len(heap) < 20 {
			return nil
		}
		return io.EOF
	}}
	succeed(transcribeAll(t.Context(), openTinyWhisper(t), sound, measure, pipeline.Temperatures(0)))
	if early, late := heap[3], heap[19]; late > early+1<<20 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
}

func TestBadTranscribeOptions(t *testing.T) {
	transcriber := openTinyWhisper(t)
	for cause, opt := range map[string]pipeline.TranscribeOption{
		`"Klingon"; use one of the codes de, en, fr`: pipeline.Language("Klingon"),
		"not -1":              pipeline.Temperatures(0, -1),
		"not -2":              pipeline.TranscribeBeams(-2),
		"at least 1 window":   pipeline.BatchWindows(0),
		"not NaN":             pipeline.Temperatures(math.NaN()),
		"more than 23 tokens": pipeline.Hint(strings.Repeat("a", 23)),
	} {
		_, err := transcribeAll(t.Context(), transcriber, audio.FromSamples(nil, 16000), opt)
		if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	for _, sound := range []audio.Stream{nil, audio.FromSamples(nil, 0)} {
		if _, err := transcribeAll(t.Context(), transcriber, sound); !errors.Is(err, pipeline.ErrInvalidInput) {
			t.Errorf("sound %v: got %v", sound, err)
		}
	}
}

func TestUnsuitableSpeechCheckpoints(t *testing.T) {
	for cause, edit := range map[string][3]string{
		"not a multiple of decoder_attention_heads": {"config.json", `"decoder_attention_heads": 4`, `"decoder_attention_heads": 5`},
		"encoder_layers is 0":                       {"config.json", `"encoder_layers": 2`, `"encoder_layers": 0`},
		"lacks Whisper's <|translate|>":             {"generation_config.json", `"translate":38`, `"translate":999`},
		"generation_config.json":                    {"generation_config.json", "true", `"yes"`},
	} {
		folder := t.TempDir()
		path := filepath.Join(folder, edit[0])
		if err := os.CopyFS(folder, os.DirFS(tinyWhisper)); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.Replace(string(succeed(os.ReadFile(path))), edit[1], edit[2], 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := pipeline.OpenTranscriber(t.Context(), folder); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
