package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/pipeline"
)

const tinyWhisper, chirps = "../../weights/tiny-whisper", "../../tests/testdata/whisper/chirps.flac"

func transcribing(args ...string) []string {
	return append([]string{"transcribe", "-m", tinyWhisper, "--temperature", "0"}, args...)
}

// The texts and times are those of the tokens that transformers gives.
func TestTranscribeFilesAndPipes(t *testing.T) {
	sound, err := os.ReadFile(chirps)
	if err != nil {
		t.Fatal(err)
	}
	for start, args := range map[string][]string{
		"<<\n<<<n\n": {chirps},
		"WEBVTT\n\n00:00:00.040 --> 00:00:00.600\n&lt;&lt;\n\n": {"-", "--format", "vtt"},
		"<\nmmmmmmmmmmmmmmm\n": {chirps, "--language", "fr", "--translate"},
		`{"text":"\u003c`:      {chirps, "--format", "json"},
		`{"text":"`:            {chirps, "--json", "--kv-dtype", "f32"},
	} {
		if stdout, stderr, status := infer(t, string(sound), transcribing(args...)...); !strings.HasPrefix(stdout, start) || stderr != "" || status != 0 {
			t.Errorf("%v: got %q and %q, want %q first", args, stdout, stderr, start)
		}
	}
	if _, stderr, status := infer(t, string(sound[:len(sound)/2]), transcribing("-")...); status != 0 || !strings.Contains(stderr, "ends before the 4s") {
		t.Errorf("half a file: status %d and %q", status, stderr)
	}
}

func TestTranscribeReplacesItsOutputOnlyOnSuccess(t *testing.T) {
	output := filepath.Join(t.TempDir(), "talk.SRT")
	infer(t, "", transcribing(chirps, "-o", output)...)
	requireFailure(t, "knows no language", "", transcribing(chirps, "-o", output, "--language", "xx")...)
	requireFailure(t, "is the input", "", transcribing(output, "-o", output)...)
	if got, _ := os.ReadFile(output); !strings.HasPrefix(string(got), "1\n00:00:00,040 --> 00:00:00,600\n") {
		t.Errorf("got %q", got)
	}
}

func TestTranscribeFailures(t *testing.T) {
	requireFailure(t, "choose one of text, srt, vtt, json", "", transcribing(chirps, "--format", "doc")...)
	requireFailure(t, "standard input: the file is empty", "", transcribing("-")...)
	requireFailure(t, "absent.wav", "", transcribing("absent.wav")...)
	requireFailure(t, "--json cannot", "", transcribing(chirps, "--json", "--format", "srt")...)
	requireFailure(t, "choose one of type wav2vec2, whisper", "", transcribing(chirps, "-m", tinyLlama)...)
}

func TestTranscribeSeveralFiles(t *testing.T) {
	memo := soundFiles + "tracks/memo.m4a"
	first, _, _ := infer(t, "", transcribing(chirps)...)
	second, _, _ := infer(t, "", transcribing(memo)...)
	stdout, stderr, status := infer(t, "", transcribing(chirps, "absent.wav", memo)...)
	if want := "==> " + chirps + " <==\n" + first + "==> " + memo + " <==\n" + second; stdout != want {
		t.Errorf("got %q, want %q", stdout, want)
	}
	if status != 1 || strings.Count(stderr, "absent.wav") != 1 || !strings.Contains(stderr, "1 of 3 files") {
		t.Errorf("status %d and %q", status, stderr)
	}
	documents := inferJSON[struct{ File string }](t, "", transcribing(memo, chirps, "--batch", "1")...)
	if len(documents) != 2 || documents[0].File != memo || documents[1].File != chirps {
		t.Errorf("got %v", documents)
	}

	folder := filepath.Join(t.TempDir(), "new")
	infer(t, "", transcribing("absent.wav", chirps, memo, "--output-dir", folder)...)
	files, _ := os.ReadDir(folder)
	if got, _ := os.ReadFile(filepath.Join(folder, "chirps.txt")); string(got) != first || len(files) != 2 {
		t.Errorf("got %q among %v, want %q", got, files, first)
	}
	for cause, args := range map[string][]string{
		"would both be written":  {"a/talk.wav", "b/Talk.mp3", "--output-dir", folder},
		"is the input":           {filepath.Join(folder, "memo.txt"), "--output-dir", folder},
		"has no name":            {"-", "--output-dir", folder},
		"cannot go with -o":      {chirps, "--output-dir", folder, "-o", "talk.txt"},
		"transcript of one file": {chirps, memo, "-o", "talk.txt"},
		"subtitles of its own":   {chirps, memo, "--format", "srt"},
		"only once":              {"-", chirps, "-"},
		"knows no language":      {chirps, memo, "--language", "xx"},
		"from 1 to 64, not 65":   {chirps, memo, "--beams", "65"},
		"--batch must be":        {chirps, "--batch", "0"},
	} {
		requireFailure(t, cause, "", transcribing(args...)...)
	}
}

// A stalledPipe stands for a signal that comes while the command waits for more sound.
type stalledPipe struct {
	signal  func()
	resumed <-chan struct{}
}

func (p stalledPipe) Read([]byte) (int, error) {
	p.signal()
	<-p.resumed
	return 0, io.EOF
}

// A tripwire collects what is written to it, and notes that something has been.
type tripwire struct {
	bytes.Buffer
	trip func()
}

func (w *tripwire) Write(p []byte) (int, error) {
	defer w.trip()
	return w.Buffer.Write(p)
}

// interrupt transcribes a pipe that stalls after 8 s of sound, until the command has written something.
func interrupt(t *testing.T, args ...string) (stdout, stderr string) {
	t.Helper()
	sound, err := os.ReadFile(chirps)
	if err != nil {
		t.Fatal(err)
	}
	ctx, signal := context.WithCancel(t.Context())
	written, trip := context.WithTimeout(t.Context(), time.Minute)
	defer trip()
	root, out, errs := newRootCommand(), &tripwire{trip: trip}, &tripwire{trip: trip}
	root.SetArgs(transcribing(append(args, "-")...))
	root.SetIn(io.MultiReader(bytes.NewReader(sound), bytes.NewReader(sound), stalledPipe{signal, written.Done()}))
	root.SetOut(out)
	root.SetErr(errs)
	if status := execute(ctx, root); status != exitInterrupted || !errors.Is(written.Err(), context.Canceled) {
		t.Errorf("status %d and %q, after %v", status, errs.String(), written.Err())
	}
	return out.String(), errs.String()
}

func TestAnInterruptedTranscriptIsKept(t *testing.T) {
	stdout, _ := interrupt(t, "--json")
	if !json.Valid([]byte(stdout)) || !strings.Contains(stdout, `"id":0`) || !strings.Contains(stdout, "was interrupted") {
		t.Errorf("got %s", stdout)
	}
	folder := t.TempDir()
	earlier := []string{filepath.Join(folder, "talk.srt"), filepath.Join(folder, "talk.interrupted.srt")}
	for _, path := range earlier {
		if err := os.WriteFile(path, []byte("earlier"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, stderr := interrupt(t, "-o", earlier[0])
	kept := filepath.Join(folder, "talk.interrupted-2.srt")
	if got, _ := os.ReadFile(kept); !strings.HasPrefix(string(got), "1\n00:00:00,040") || !strings.Contains(stderr, kept) {
		t.Errorf("got %q and %q", got, stderr)
	}
	for _, path := range earlier {
		if got, _ := os.ReadFile(path); string(got) != "earlier" {
			t.Errorf("%s now holds %q", path, got)
		}
	}
}

const soundFiles = "../../audio/testdata/"

func TestTranscribeContainers(t *testing.T) {
	t.Setenv("PATH", "")
	memo, _ := os.ReadFile(soundFiles + "tracks/memo.m4a")
	fromFile, stderr, status := infer(t, "", transcribing(soundFiles+"tracks/memo.m4a", "--json")...)
	if piped, _, _ := infer(t, string(memo), transcribing("-", "--json")...); status != 0 || piped != fromFile {
		t.Errorf("status %d and %q; the file gives %q, and a pipe %q", status, stderr, fromFile, piped)
	}
	voice, _ := os.ReadFile(soundFiles + "tracks/voice.opus")
	if _, stderr, status := infer(t, string(voice[:len(voice)-9]), transcribing("-")...); status != 0 || !strings.Contains(stderr, "cut short") {
		t.Errorf("a cut file: status %d and %q", status, stderr)
	}
	requireFailure(t, "has no index", string(memo[:len(memo)/2]), transcribing("-")...)
	requireFailure(t, "Ogg Vorbis is not supported", "", transcribing(soundFiles+"x.ogg")...)
}

func TestOtherFormatsGoThroughFFmpeg(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip(err)
	}
	folder, scratch := t.TempDir(), t.TempDir()
	lossless := filepath.Join(folder, "-y a:b.m4a")
	if out, err := exec.Command("ffmpeg", "-i", chirps, "-c:a", "alac", "file:"+lossless).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Setenv("TMPDIR", scratch)
	content, _ := os.ReadFile(lossless)
	want, _, _ := infer(t, "", transcribing(chirps)...)
	for _, path := range []string{lossless, "-"} {
		if got, stderr, status := infer(t, string(content), transcribing(path)...); got != want || stderr != "" || status != 0 {
			t.Errorf("%s: got %q and %q, want %q", path, got, stderr, want)
		}
	}
	requireFailure(t, "ffmpeg cannot read it either", "no sound at all", transcribing("-")...)
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

// The weights are random, so every attempt is a guess.
func TestTranscribeWarnsOfWindowsThatAreGivenUp(t *testing.T) {
	stdout, stderr, status := infer(t, "", "transcribe", "-m", tinyWhisper, chirps, "--json", "--temperature", "2,3")
	if !strings.HasPrefix(stderr, "infer: warning: from 0s to ") || !strings.Contains(stderr, "guessing") || status != 0 {
		t.Errorf("status %d and %q", status, stderr)
	}
	if !strings.Contains(stdout, `"warnings":[{"start":0,"end":`) {
		t.Errorf("got %s", stdout)
	}
}

func TestTranscribeLive(t *testing.T) {
	output := filepath.Join(t.TempDir(), "live.json")
	_, stderr, status := infer(t, "", transcribing("--live", chirps, "-o", output)...)
	if got, _ := os.ReadFile(output); status != 0 || !strings.Contains(string(got), `"duration":4,`) {
		t.Errorf("status %d and %q, with %s", status, stderr, got)
	}
	requireFailure(t, "--live takes one file", "", transcribing("--live", chirps, soundFiles+"x.ogg")...)
	requireFailure(t, "absent.wav", "", transcribing("--live", "absent.wav")...)
	requireFailure(t, "Ogg Vorbis is not supported", "", transcribing("--live", soundFiles+"x.ogg")...)
	requireFailure(t, "no word timestamps", "", transcribing("--live", chirps, "--word-timestamps")...)
}

func TestARunningLineBreaksAtSentencesAndPauses(t *testing.T) {
	var shown strings.Builder
	line := runningLine{out: &shown}
	for i, text := range []string{" Good", " morning.", " How\x1b are", " you", " there"} {
		at := time.Duration(i*i) * time.Second / 6
		_ = line.write(pipeline.Segment{Start: at, End: at, Text: text})
	}
	if line.end(); shown.String() != "Good morning.\nHow  are you\nthere\n" {
		t.Errorf("got %q", shown.String())
	}
}
