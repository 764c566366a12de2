package audio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func chunk(id string, size uint32, body string) string {
	return string(binary.LittleEndian.AppendUint32([]byte(id), size)) + body
}

func formatChunk(code, channels uint16, rate uint32, frameBytes, bits uint16) string {
	body, _ := binary.Append(nil, binary.LittleEndian, struct {
		Code, Channels   uint16
		Rate, ByteRate   uint32
		FrameBytes, Bits uint16
	}{code, channels, rate, rate * uint32(frameBytes), frameBytes, bits})
	return chunk("fmt ", 16, string(body))
}

func riff(chunks ...string) []byte {
	body := "WAVE" + strings.Join(chunks, "")
	return []byte(chunk("RIFF", uint32(len(body)), body))
}

const halves = "\x00\x40\x00\xc0" // 0.5 and -0.5

var (
	mono16 = formatChunk(wavInteger, 1, 8000, 2, 16)

	unusualWAVs = map[string]struct {
		file []byte
		want []float32
	}{
		"chunks all round":    {riff(chunk("bext", 3, "abc\x00"), mono16, chunk("data", 4, halves), chunk("LIST", 2, "xy")), []float32{.5, -.5}},
		"odd chunk, no pad":   {riff(mono16, chunk("note", 3, "abc"), chunk("data", 4, halves)), []float32{.5, -.5}},
		"placeholder of sox":  {riff(mono16, chunk("data", 0x7ffff000, halves)), []float32{.5, -.5}},
		"placeholder of ALSA": {riff(mono16, chunk("data", 0x80000000, halves)), []float32{.5, -.5}},
		"never finalised":     {append(riff(mono16, chunk("data", 0, "")), halves...), []float32{.5, -.5}},
		"empty, then a chunk": {riff(mono16, chunk("data", 0, ""), chunk("LIST", 2, "xy")), nil},
		"size left 0":         {riff(mono16, chunk("data", 0, halves+halves)), []float32{.5, -.5, .5, -.5}},
		"size 0, loud sound":  {riff(mono16, chunk("data", 0, "    "+halves)), []float32{8224. / 32768, 8224. / 32768, .5, -.5}},
		"RIFF size too small": {[]byte(chunk("RIFF", 4, "WAVE") + mono16 + chunk("data", 4, halves) + chunk("LIST", 2, "xy")), []float32{.5, -.5}},
		"two data chunks":     {riff(mono16, chunk("data", 0, ""), chunk("data", 4, halves)), []float32{.5, -.5}},
		"zeros at the end":    {append(riff(mono16, chunk("data", 4, halves)), make([]byte, 9999)...), []float32{.5, -.5}},
		"a few stray bytes":   {append(riff(mono16, chunk("data", 4, halves)), "\r\n--boundary--\r\n"...), []float32{.5, -.5}},
		"half a last frame":   {riff(mono16, chunk("data", 3, halves)), []float32{.5}},
		"12 bits":             {riff(formatChunk(wavInteger, 1, 8000, 2, 12), chunk("data", 4, halves)), []float32{.5, -.5}},
		"24 bits in 32":       {riff(formatChunk(wavInteger, 1, 8000, 4, 24), chunk("data", 4, "\x00\x00\x00\x40")), []float32{.5}},
		"frame size left 0":   {riff(formatChunk(wavInteger, 1, 8000, 0, 16), chunk("data", 4, halves)), []float32{.5, -.5}},
	}

	// badWAVs are keyed by what their error must say.
	badWAVs = map[string][]byte{
		"is empty":             {},
		"cut short":            riff(mono16, chunk("JUNK", math.MaxUint32, strings.Repeat("x", 99))),
		"no format chunk":      riff(chunk("data", 4, halves), mono16),
		"past the size":        riff(mono16, chunk("data", 4, strings.Repeat(halves, 2100))),
		"-ignore_length 1":     append(riff(mono16, chunk("data", 4, halves)), strings.Repeat(halves, 2100)...),
		"too short":            riff(chunk("fmt ", 2, "\x01\x00")),
		"0 channels":           riff(formatChunk(wavInteger, 0, 8000, 2, 16)),
		"65535 channels":       riff(formatChunk(wavInteger, 65535, 8000, 2, 16)),
		"sample rate of 1 Hz":  riff(formatChunk(wavInteger, 1, 1, 2, 16), chunk("data", 4, halves)),
		"0-bit encoding":       riff(formatChunk(wavInteger, 1, 8000, 0, 0)),
		"infinite or not a nu": riff(formatChunk(wavFloat, 1, 8000, 4, 32), chunk("data", 4, "\x00\x00\xc0\x7f")),
	}
)

func TestUnusualWAVs(t *testing.T) {
	for name, c := range unusualWAVs {
		if r, got := decodeAll(t, c.file); !slices.Equal(got, c.want) || r.Truncated() {
			t.Errorf("%s: got %v, truncated %v; want %v", name, got, r.Truncated(), c.want)
		}
	}
}

func TestBadWAVs(t *testing.T) {
	for want, file := range badWAVs {
		if err := decodeError(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) { clear(b); return len(b), nil }

func TestLongPipeNeedsLittleMemory(t *testing.T) {
	const seconds = 120
	pipe := io.MultiReader(bytes.NewReader(riff(mono16, chunk("data", math.MaxUint32, ""))), io.LimitReader(zeros{}, seconds*8000*2))
	total := 0
	used := allocatedBy(func() {
		r, err := NewReader(pipe)
		if err != nil {
			t.Fatal(err)
		}
		s, err := Resample(r, 16000)
		for buffer, n := make([]float32, 999), 0; err == nil; total += n {
			n, err = s.Read(buffer)
		}
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	})
	if total != seconds*16000 || used > 300_000 {
		t.Errorf("%d samples took %d bytes", total, used)
	}
}

func writeWAV(t *testing.T, out io.Writer, options WAVOptions, pieces ...[]float32) {
	t.Helper()
	w, err := NewWAVWriter(out, 8000, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, piece := range pieces {
		err = errors.Join(err, w.Write(piece))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestWAVWriterStatesSizesInAFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out.wav"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	writeWAV(t, file, WAVOptions{}, []float32{.5, -.5}, nil, []float32{2, -2})
	got, _ := os.ReadFile(file.Name())
	if want := riff(mono16, chunk("data", 8, halves+"\xff\x7f\x00\x80")); !bytes.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWAVWriterKeepsFloatsThroughAPipe(t *testing.T) {
	want := tone(440, 8000, 20_000)
	want[7] = 3
	var pipe bytes.Buffer
	writeWAV(t, &pipe, WAVOptions{Float: true}, want[:5], want[5:])
	if r, got := decodeAll(t, pipe.Bytes()); !slices.Equal(got, want) || r.SampleRate() != 8000 || r.Truncated() {
		t.Error("the samples changed")
	}
}
