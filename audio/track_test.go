package audio

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	_ "github.com/wick/wick/audio/aac"
	"github.com/wick/wick/audio/internal/container"
)

type recordedTrack struct {
	Codec              string
	Rate, Length, Step int
	Samples            []float64
}

func recordedTracks(t testing.TB) (files map[string]recordedTrack) {
	if err := json.Unmarshal(fixture(t, "tracks/decoded.json"), &files); err != nil {
		t.Fatal(err)
	}
	return files
}

// readPipe returns what was read before any error.
func readPipe(src io.Reader) (samples []float32, truncated bool, _ error) {
	r, err := NewReader(struct{ io.Reader }{src})
	if err != nil {
		return nil, false, err
	}
	defer r.Close()
	for buffer, n := make([]float32, 1000), 0; err == nil; samples = append(samples, buffer[:n]...) {
		n, err = r.Read(buffer)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return samples, r.Truncated(), err
}

func TestTracksMatchFFmpeg(t *testing.T) {
	// In decibels, of the sound over the difference. Opus allows its decoders to differ: ffmpeg's own agrees with libopus,
	// which is recorded, to only 15 on these files.
	leastAgreement := map[string]float64{"aac": 70, "opus": 40}
	spool := t.TempDir()
	t.Setenv("TMPDIR", spool)
	for name, want := range recordedTracks(t) {
		t.Run(name, func(t *testing.T) {
			file := fixture(t, "tracks/"+name)
			r, got := decodeAll(t, file)
			if r.SampleRate() != want.Rate || len(got) != want.Length || r.Truncated() {
				t.Fatalf("%d samples at %d Hz, truncated %v; want %d at %d", len(got), r.SampleRate(), r.Truncated(), want.Length, want.Rate)
			}
			var power, difference float64
			for i, v := range want.Samples {
				power, difference = power+v*v, difference+math.Pow(float64(got[i*want.Step])-v, 2)
			}
			if agreement := 10 * math.Log10(power/difference); !(agreement >= leastAgreement[want.Codec]) {
				t.Errorf("the samples agree to %.1f dB", agreement)
			}
			if piped, truncated, err := readPipe(iotest.OneByteReader(bytes.NewReader(file))); !slices.Equal(piped, got) || truncated || err != nil {
				t.Errorf("a pipe gives %d other samples, truncated %v, and the error %v", len(piped), truncated, err)
			}
		})
	}
	if left, _ := os.ReadDir(spool); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestCutTracksGiveWhatTheyHold(t *testing.T) {
	for name := range recordedTracks(t) {
		file := fixture(t, "tracks/"+name)
		_, whole := decodeAll(t, file)
		unnoticed, cuts := 0, 0
		for size := 40; size < len(file); size += 331 {
			got, truncated, err := readPipe(bytes.NewReader(file[:size]))
			if len(got) > len(whole) || !slices.Equal(got, whole[:len(got)]) {
				t.Fatalf("%s, cut at %d, gives other samples", name, size)
			}
			if cuts++; len(got) < len(whole) && !truncated && err == nil {
				unnoticed++
			}
		}
		// These state no length, and may end between any two packets or fragments.
		isEndless := name == "browser.webm" || name == "bare.aac" || strings.Contains(name, "fragments")
		if unnoticed > 0 && !isEndless || unnoticed > cuts/4 {
			t.Errorf("%s: %d of %d cuts went unnoticed", name, unnoticed, cuts)
		}
	}
}

func TestDamagedTracksAreSurvived(t *testing.T) {
	for name, want := range recordedTracks(t) {
		random := rand.New(rand.NewPCG(1, 1))
		for range 25 {
			file := fixture(t, "tracks/"+name)
			for range 1 + random.IntN(3) {
				file[random.IntN(len(file))] = byte([]int{0, 0xff, random.IntN(256)}[random.IntN(3)])
			}
			var got []float32
			if used := allocatedBy(func() { got, _, _ = readPipe(bytes.NewReader(file)) }); used > 32<<20 || len(got) > 8*want.Length {
				t.Fatalf("%s: %d samples took %d bytes", name, len(got), used)
			}
		}
	}
	page := fixture(t, "tracks/voice.opus")
	page[len(page)-1] ^= 1
	if got, _, err := readPipe(bytes.NewReader(page)); len(got) == 0 || err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a damaged last page gives %d samples and the error %v", len(got), err)
	}
}

func TestJoinedTracksAreReadInTurn(t *testing.T) {
	for _, names := range [][2]string{{"film.ogv", "voice.opus"}, {"browser.webm", "browser.webm"}, {"film.webm", "first.m4a"}} {
		first, second := fixture(t, "tracks/"+names[0]), fixture(t, "tracks/"+names[1])
		_, a := decodeAll(t, first)
		_, b := decodeAll(t, second)
		if _, got := decodeAll(t, slices.Concat(first, second)); !slices.Equal(got, slices.Concat(a, b)) {
			t.Errorf("%v: got %d samples, want %d and %d", names, len(got), len(a), len(b))
		}
	}
}

func TestAACWithoutItsPackageSaysSo(t *testing.T) {
	decoder := container.NewAACDecoder
	defer func() { container.NewAACDecoder = decoder }()
	container.NewAACDecoder = nil
	_, err := Open("testdata/tracks/memo.m4a")
	if _, ok := errors.AsType[*FormatError](err); !ok || !strings.Contains(err.Error(), "audio/aac") {
		t.Errorf("got the error %v", err)
	}
}

func TestSoundLostToDamageIsReported(t *testing.T) {
	for name, want := range recordedTracks(t) {
		for at := 100; at < len(fixture(t, "tracks/"+name))-200; at += 457 {
			file := fixture(t, "tracks/"+name)
			clear(file[at : at+200])
			if got, truncated, err := readPipe(bytes.NewReader(file)); len(got) < want.Length && !truncated && err == nil {
				t.Errorf("%s, with zeros at %d: %d of %d samples, and no word of it", name, at, len(got), want.Length)
			}
		}
	}
}
