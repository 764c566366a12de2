package main

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline"
)

const tinyCodec = "../../weights/tiny-mimi" // 50 frames a second, at 2400 Hz

// tone returns a WAV file of four seconds at 8 kHz.
func tone(t *testing.T) string {
	samples := make([]float32, 32000)
	for i := range samples {
		samples[i] = float32(0.3 * math.Sin(float64(i)/9))
	}
	var file strings.Builder
	wav, err := audio.NewWAVWriter(&file, 8000, audio.WAVOptions{})
	if err != nil || wav.Write(samples) != nil || wav.Close() != nil {
		t.Fatal("cannot write the tone")
	}
	return file.String()
}

func TestCodecRoundTrip(t *testing.T) {
	codesPath, soundPath := filepath.Join(t.TempDir(), "codes.safetensors"), filepath.Join(t.TempDir(), "out.wav")
	run := func(stdin string, args ...string) string {
		stdout, stderr, status := infer(t, stdin, slices.Concat([]string{"codec"}, args, []string{"-m", tinyCodec})...)
		if status != 0 || stderr != "" {
			t.Fatalf("%v: status %d, %s", args, status, stderr)
		}
		return stdout
	}
	run(tone(t), "encode", "-", "-o", codesPath, "--codebooks", "4")
	if codes, err := pipeline.LoadCodes(codesPath); err != nil || len(codes) != 4 || codes.Frames() != 200 {
		t.Fatalf("got %d codebooks of %d frames, %v", len(codes), codes.Frames(), err)
	}

	run("", "decode", codesPath, "-o", soundPath)
	file, _ := os.ReadFile(soundPath)
	sound, err := audio.NewReader(bytes.NewReader(file))
	if err != nil || sound.SampleRate() != 2400 || sound.Duration() != 4*time.Second {
		t.Fatalf("the header does not state four seconds at 2400 Hz: %v", err)
	}
	if piped := run("", "decode", codesPath, "-o", "-"); len(piped) != len(file) || !strings.HasSuffix(piped, string(file[100:])) {
		t.Error("the piped sound differs from the file's")
	}
}

func TestCodecFailuresLoseNothing(t *testing.T) {
	folder := t.TempDir()
	sound, codes := filepath.Join(folder, "sound.wav"), filepath.Join(folder, "codes.safetensors")
	if os.WriteFile(sound, []byte(tone(t)), 0o600) != nil || (pipeline.Codes{{1, 64}}).Save(codes) != nil {
		t.Fatal("cannot write the inputs")
	}
	for cause, args := range map[string][]string{
		"name a file with -o":   {"encode", sound},
		"is the input":          {"encode", sound, "-o", sound},
		"there is no folder":    {"encode", sound, "-o", filepath.Join(folder, "absent", "codes")},
		"it is a folder":        {"encode", sound, "-o", folder},
		"between 1 and 6":       {"encode", sound, "-o", codes, "--codebooks", "0"},
		"ffmpeg":                {"encode", codes, "-o", sound},
		"sound.wav":             {"decode", sound, "-o", codes},
		"(codebook 0, frame 1)": {"decode", codes, "-o", sound},
	} {
		requireFailure(t, cause, "", slices.Concat([]string{"codec"}, args, []string{"-m", tinyCodec})...)
	}
	requireFailure(t, "unknown command", "", "codec", "encdoe")
	kept, _ := os.ReadFile(sound)
	if files, _ := os.ReadDir(folder); len(files) != 2 || string(kept) != tone(t) {
		t.Errorf("the folder holds %v, and the sound has %d bytes", files, len(kept))
	}
}
