package main

import (
	"os"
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
	requireFailure(t, "M4A is not supported", "", transcribing("../../audio/testdata/x.m4a")...)
	requireFailure(t, "absent.wav", "", transcribing("absent.wav")...)
	requireFailure(t, "--json cannot", "", transcribing(chirps, "--json", "--format", "srt")...)
	requireFailure(t, "choose one of type whisper", "", transcribing(chirps, "-m", tinyLlama)...)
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
