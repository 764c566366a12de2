package tests

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

func TestRealWhisperHearsAlikeInABatch(t *testing.T) {
	transcriber, clips := openRealWhisper(t, whisperTiny), []string{"en.mp3", "de.mp3", "es.mp3"}
	together := make([][]pipeline.Segment, len(clips))
	var group sync.WaitGroup
	for i, clip := range clips {
		group.Go(func() { together[i] = transcribeFile(t, transcriber, "testdata/whisper/"+clip) })
	}
	group.Wait()
	for i, clip := range clips {
		alone := transcribeFile(t, transcriber, "testdata/whisper/"+clip)
		if len(alone) == 0 || !reflect.DeepEqual(together[i], alone) {
			t.Errorf("%s:\ngot  %v\nwant %v", clip, together[i], alone)
		}
	}
}

// BenchmarkRealWhisperAtOnce reports seconds of sound a second, over all the recordings that share a transcriber.
func BenchmarkRealWhisperAtOnce(b *testing.B) {
	requireRealModels(b)
	transcriber := must(pipeline.OpenTranscriber(b.Context(), whisperBase))
	defer transcriber.Close()
	const rate, seconds = 16000, 28 // a window that is nearly full of speech
	file := must(audio.Open("testdata/whisper/en.mp3"))
	defer file.Close()
	clip := must(audio.ReadAll(must(audio.Resample(file, rate))))
	sound := slices.Repeat(clip, seconds*rate/len(clip))
	transcribe := func() {
		stream := audio.FromSamples(sound, rate)
		for _, err := range transcriber.Transcribe(b.Context(), stream, pipeline.Temperatures(0)) {
			if err != nil {
				b.Error(err)
			}
		}
	}
	for _, recordings := range []int{1, 2, 4, 8} {
		b.Run(fmt.Sprint(recordings), func(b *testing.B) {
			for b.Loop() {
				var group sync.WaitGroup
				for range recordings {
					group.Go(transcribe)
				}
				group.Wait()
			}
			b.ReportMetric(float64(b.N*recordings*len(sound))/rate/b.Elapsed().Seconds(), "x-real-time")
		})
	}
}
