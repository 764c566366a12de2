package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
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
	requireFailure(t, "choose one of type whisper", "", transcribing(chirps, "-m", tinyLlama)...)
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
