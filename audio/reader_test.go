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

func TestTagsAreSkipped(t *testing.T) {
	// The tag holds what looks like sound, as cover art may.
	frames := fixture(t, "intensity-48000.mp3")[:1024]
	before := append([]byte("ID3\x04\x00\x00\x00\x00\x08\x00"), frames...)
	after := append([]byte("TAG"), make([]byte, 125)...)
	for _, name := range []string{"44100.mp3", "24bit.flac", "s16le.wav"} {
		_, want := decodeAll(t, fixture(t, name))
		if _, got := decodeAll(t, slices.Concat(before, fixture(t, name), after)); !slices.Equal(got, want) {
			t.Errorf("%s: tags changed the samples", name)
		}
	}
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

func TestMP3StreamsJoinedOrEnteredMidway(t *testing.T) {
	file := fixture(t, "16000.mp3")
	_, once := decodeAll(t, file)
	if _, twice := decodeAll(t, slices.Concat(file, file)); len(twice) < 2*len(once) {
		t.Errorf("two files joined give %d samples, one gives %d", len(twice), len(once))
	}
	if err := decodeError(bytes.NewReader(slices.Concat(file, fixture(t, "8000.mp3")))); err == nil ||
		!strings.Contains(err.Error(), "changes from 16000 to 8000 Hz") {
		t.Errorf("joining two sample rates: %v", err)
	}

	broadcast := fixture(t, "intensity-48000.mp3")
	_, whole := decodeAll(t, broadcast)
	_, late := decodeAll(t, broadcast[500:])
	if tail := 4000; !slices.Equal(late[len(late)-tail:], whole[len(whole)-tail:]) {
		t.Error("a stream entered in mid-frame never recovers")
	}
}

func TestFailuresOfTheSourceAreReported(t *testing.T) {
	broken := errors.New("connection lost")
	for _, name := range []string{"piped.wav", "44100.mp3", "piped.flac"} {
		file := fixture(t, name)
		for _, size := range []int{0, 20, len(file) - 9} {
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
		"x.opus": "Ogg Opus", "x.m4a": "M4A", "x.aac": "AAC", "x.mp2": "MP2", "adpcm.wav": "ADPCM inside WAV", "decoded.json": "",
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

// FuzzReader checks that no file makes a reader panic, hang, or allocate what a length field asks for.
func FuzzReader(f *testing.F) {
	for _, pattern := range []string{"*.wav", "*.flac", "8000.mp3", "44100.mp3", "intensity*"} {
		paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
		for _, path := range paths {
			file := fixture(f, filepath.Base(path))
			f.Add(file[:min(len(file), 1500)])
		}
	}
	for _, c := range unusualWAVs {
		f.Add(c.file)
	}
	for _, file := range badWAVs {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		limit := uint64(1<<20 + 100*len(file))
		if bytes.Contains(file, []byte("fLaC")) {
			limit += 32 << 20 // the format's largest metadata block and frame
		}
		var err error
		if used := allocatedBy(func() { err = decodeError(bytes.NewReader(file)) }); used > limit {
			t.Errorf("%d bytes of input took %d bytes of memory", len(file), used)
		}
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the error is more than one line: %q", err)
		}
	})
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
