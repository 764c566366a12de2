package audio

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decodeAll(t testing.TB, file []byte) (*Reader, []float32) {
	t.Helper()
	r, err := NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	samples, err := ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return r, samples
}

// decodeError returns the first error in reading file, whether from its header or its samples.
func decodeError(src io.Reader) error {
	r, err := NewReader(src)
	for buffer := make([]float32, 1000); err == nil; {
		_, err = r.Read(buffer)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestFilesMatchLibsndfile(t *testing.T) {
	var files map[string]struct {
		Rate, Length, Step int
		Samples            []float64
	}
	if err := json.Unmarshal(fixture(t, "decoded.json"), &files); err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		t.Run(name, func(t *testing.T) {
			r, got := decodeAll(t, fixture(t, name))
			if r.SampleRate() != want.Rate || len(got) != want.Length || r.Truncated() {
				t.Fatalf("%d samples at %d Hz, truncated %v; want %d at %d", len(got), r.SampleRate(), r.Truncated(), want.Length, want.Rate)
			}
			for i, v := range want.Samples {
				if !(math.Abs(float64(got[i*want.Step])-v) < 2e-6) {
					t.Fatalf("sample %d is %v, want %v", i*want.Step, got[i*want.Step], v)
				}
			}
			duration := time.Duration(want.Length) * time.Second / time.Duration(want.Rate)
			if strings.HasPrefix(name, "piped") || strings.HasPrefix(name, "intensity") {
				duration = 0
			}
			if (r.Duration() - duration).Abs() > 1 {
				t.Errorf("duration %v, want %v", r.Duration(), duration)
			}

			trickle, err := NewReader(iotest.OneByteReader(bytes.NewReader(fixture(t, name))))
			if err != nil {
				t.Fatal(err)
			}
			if again, err := ReadAll(dribble{trickle}); err != nil || !slices.Equal(again, got) {
				t.Errorf("tiny reads give other samples (error %v)", err)
			}
		})
	}
}

// dribble gives at most three samples a read.
type dribble struct{ Stream }

func (d dribble) Read(samples []float32) (int, error) {
	return d.Stream.Read(samples[:min(len(samples), 3)])
}

func TestCutFilesGiveWhatTheyHold(t *testing.T) {
	for _, name := range []string{"s24le.wav", "44100.mp3", "24khz.flac"} {
		file := fixture(t, name)
		_, whole := decodeAll(t, file)
		r, got := decodeAll(t, file[:len(file)*3/4])
		if !r.Truncated() || len(got) >= len(whole) || !slices.Equal(got, whole[:len(got)]) {
			t.Errorf("%s: %d of %d samples, truncated %v", name, len(got), len(whole), r.Truncated())
		}
	}
}

func TestMP3StreamEnteredMidway(t *testing.T) {
	broadcast := fixture(t, "intensity-48000.mp3")
	_, whole := decodeAll(t, broadcast)
	_, late := decodeAll(t, broadcast[500:])
	if tail := 4000; !slices.Equal(late[len(late)-tail:], whole[len(whole)-tail:]) {
		t.Error("a stream entered in mid-frame never recovers")
	}
}

func TestFailuresOfTheSourceAreReported(t *testing.T) {
	broken := errors.New("connection lost")
	for _, name := range []string{"piped.wav", "44100.mp3", "piped.flac", "tracks/voice.opus", "tracks/browser.webm", "tracks/first.m4a"} {
		file := fixture(t, name)
		for _, size := range []int{0, 20, len(file) * 3 / 4} {
			if err := decodeError(io.MultiReader(bytes.NewReader(file[:size]), failing{broken})); !errors.Is(err, broken) {
				t.Errorf("%s failing after %d bytes: got %v", name, size, err)
			}
		}
	}
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func TestDamagedFLACIsAnError(t *testing.T) {
	file := fixture(t, "24bit.flac")
	file[len(file)-1] ^= 1
	if err := decodeError(bytes.NewReader(file)); err == nil {
		t.Error("a wrong checksum went unnoticed")
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for name, format := range map[string]string{
		"x.ogg": "Ogg Vorbis", "x.webm": "Vorbis inside WebM or Matroska", "x.m4a": "Apple Lossless inside MP4",
		"x.aac": "AAC other than AAC-LC in one or two channels", "x.mp2": "MP2", "adpcm.wav": "ADPCM inside WAV", "decoded.json": "",
	} {
		_, err := Open("testdata/" + name)
		got, ok := errors.AsType[*FormatError](err)
		if !ok || got.Format != format || !strings.Contains(err.Error(), "ffmpeg -i testdata/"+name+" ") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestConversionCommandKeepsNamesAsText(t *testing.T) {
	for _, c := range [][3]string{
		{"linux", "talk.m4a", `talk.m4a talk.wav`},
		{"linux", "talk.WAV", `talk.WAV talk.pcm.wav`},
		{"linux", "it's $(on); *.ogg", `'it'\''s $(on); *.ogg' 'it'\''s $(on); *.wav'`},
		{"linux", "-y.ogg", `./-y.ogg ./-y.wav`},
		{"linux", "10:30.ogg", `'./10:30.ogg' './10:30.wav'`},
		{"linux", "a\nb.ogg", `INPUT OUTPUT.wav`},
		{"linux", "", `INPUT OUTPUT.wav`},
		{"windows", "Q & A.m4a", `"Q & A.m4a" "Q & A.wav"`},
		{"windows", "%PATH%.m4a", `INPUT OUTPUT.wav`},
	} {
		if got := conversionCommand(c[1], c[0]); got != "ffmpeg -i "+c[2] {
			t.Errorf("%q on %s: got %s", c[1], c[0], got)
		}
	}
}

func BenchmarkReader(b *testing.B) {
	for _, name := range []string{"s16le.wav", "24bit.flac", "44100.mp3"} {
		file := fixture(b, name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decodeAll(b, file)
			}
		})
	}
}
