package tests

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/wick/wick/audio"
	_ "github.com/wick/wick/audio/aac"
	"github.com/wick/wick/pipeline"
)

const whisperTiny, whisperBase = "openai/whisper-tiny", "openai/whisper-base"

func openRealWhisper(t *testing.T, name string, opts ...pipeline.Option) *pipeline.Transcriber {
	requireRealModels(t)
	transcriber := must(pipeline.OpenTranscriber(t.Context(), name, opts...))
	t.Cleanup(func() { transcriber.Close() })
	return transcriber
}

func transcribeFile(t *testing.T, transcriber *pipeline.Transcriber, path string, opts ...pipeline.TranscribeOption) (segments []pipeline.Segment) {
	sound := must(audio.Open(path))
	defer sound.Close()
	for segment, err := range transcriber.Transcribe(t.Context(), sound, opts...) {
		segments = append(segments, must(segment, err))
	}
	return segments
}

func textOf(segments []pipeline.Segment) string {
	var text strings.Builder
	for _, s := range segments {
		text.WriteString(s.Text)
	}
	return text.String()
}

// plainWords drops case and punctuation.
func plainWords(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}

// makeSound runs espeak-ng or ffmpeg, whose last argument is the file to write, and returns that file's path.
func makeSound(t *testing.T, name, stdin, command string) string {
	path, words := filepath.Join(t.TempDir(), name), strings.Fields(command)
	cmd := exec.CommandContext(t.Context(), words[0], append(words[1:], path)...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, bytes.TrimSpace(output))
	}
	return path
}

func TestRealWhisperMatchesTransformers(t *testing.T) {
	for name, cases := range whisperReference[map[string][]struct {
		Clip, Language, Heard string
		Translate             bool
		Tokens                []int
	}]("real.json") {
		transcriber := openRealWhisper(t, name)
		for _, want := range cases {
			opts := []pipeline.TranscribeOption{pipeline.Language(want.Language), pipeline.Temperatures(0)}
			if want.Translate {
				opts = append(opts, pipeline.Translate())
			}
			var tokens []int
			var heard string
			for _, s := range transcribeFile(t, transcriber, "testdata/whisper/"+want.Clip, opts...) {
				tokens, heard = append(tokens, s.IDs...), s.Language
			}
			if !slices.Equal(tokens, want.Tokens) || heard != want.Heard {
				t.Errorf("%s, %s:\ngot  %s %v\nwant %s %v", name, want.Clip, heard, tokens, want.Heard, want.Tokens)
			}
		}
	}
}

const greeting = "Hello, how are you today? I am going to the station in the morning."

func sayGreeting(t *testing.T) string {
	return makeSound(t, "greeting.wav", greeting, "espeak-ng -v en-us -s 150 --stdin -w")
}

func TestRealWhisperHearsEveryFormatAlike(t *testing.T) {
	transcriber := openRealWhisper(t, whisperTiny)
	for i, rate := range []int{8000, 16000, 44100, 48000} {
		for j, format := range []string{"wav", "flac", "mp3", "m4a", "webm"} {
			if format == "webm" && rate == 44100 {
				continue // Opus has no such rate.
			}
			options := fmt.Sprintf("-ar %d -ac %d -b:a 64k", rate, 1+(i+j)%2)
			path := makeSound(t, "speech."+format, "", "ffmpeg -v error -i "+sayGreeting(t)+" "+options)
			if got := plainWords(textOf(transcribeFile(t, transcriber, path))); got != plainWords(greeting) {
				t.Errorf("%s %s: got %q", format, options, got)
			}
		}
	}
}

func TestRealWhisperQuantized(t *testing.T) {
	transcriber := openRealWhisper(t, whisperTiny, pipeline.Quantize("q8_0"))
	if got := plainWords(textOf(transcribeFile(t, transcriber, sayGreeting(t)))); got != plainWords(greeting) {
		t.Errorf("got %q", got)
	}
}

func TestRealWhisperInventsNothingAndDatesLateSpeech(t *testing.T) {
	transcriber := openRealWhisper(t, whisperTiny)
	for _, source := range []string{"anullsrc -t 40", "anoisesrc=a=0.003:seed=1 -t 40", "sine=50 -t 8", "anoisesrc=a=0.0001:seed=1 -t 0.3"} {
		if got := transcribeFile(t, transcriber, makeSound(t, "noise.wav", "", "ffmpeg -v error -f lavfi -i "+source)); len(got) > 0 {
			t.Errorf("%s: got %v", source, got)
		}
	}
	got := transcribeFile(t, transcriber, makeSound(t, "late.wav", "", "ffmpeg -v error -i "+sayGreeting(t)+" -af adelay=25000,apad=pad_dur=40"))
	if plainWords(textOf(got)) != plainWords(greeting) || (got[0].Start-25*time.Second).Abs() > time.Second {
		t.Errorf("speech from 25 s on: got %v", got)
	}
}
