package tests

import (
	"errors"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/wick/wick/audio"
)

// readWatchingMemory returns the seconds of sound in a file, and the most that the heap grew by while they were read.
func readWatchingMemory(t *testing.T, file io.Reader) (seconds, bytes int) {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := live()
	sound := must(audio.NewReader(file))
	defer sound.Close()
	second := make([]float32, sound.SampleRate())
	for ; ; seconds++ {
		if _, err := audio.Fill(sound, second); errors.Is(err, io.EOF) {
			return seconds, bytes
		} else if err != nil {
			t.Fatal(err)
		}
		if seconds%500 == 0 {
			bytes = max(bytes, live()-before)
		}
	}
}

// Only an MP4 file's index grows with its length, by some bytes for each frame.
func TestRealAnHourOfVideoTakesLittleMemory(t *testing.T) {
	requireRealModels(t)
	const ffmpeg = "ffmpeg -v error "
	clip := makeSound(t, "clip.mp4", "", ffmpeg+"-f lavfi -i testsrc=s=32x32:r=30:d=10 -f lavfi -i sine=r=16000:d=10 "+
		"-c:v mpeg4 -g 1 -c:a aac -b:a 16k")
	for name, c := range map[string]struct {
		flags string
		limit int
	}{
		"index-last.mp4": {"", 4 << 20},
		"fragments.mp4":  {"-movflags empty_moov -frag_duration 2000000", 1 << 20},
		"film.mkv":       {"", 1 << 20},
	} {
		path := makeSound(t, name, "", ffmpeg+"-stream_loop 359 -i "+clip+" -c copy "+c.flags)
		file := must(os.Open(path))
		seconds, bytes := readWatchingMemory(t, struct{ io.Reader }{file}) // as a pipe
		t.Logf("%s: %d s in %d MB took %d kB", name, seconds, must(file.Stat()).Size()/1e6, bytes/1e3)
		if file.Close(); seconds < 3599 || bytes > c.limit {
			t.Errorf("want an hour in at most %d kB", c.limit/1e3)
		}
	}
}
