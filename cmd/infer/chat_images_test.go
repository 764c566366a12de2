package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	tinySmolVLM  = "../../weights/tiny-smolvlm"
	pictureChats = "../../tests/testdata/picture_chats/"
	catFile      = "../../tests/testdata/pictures/cat.png"
)

func TestRunAndChatAskAboutAPicture(t *testing.T) {
	var recorded []struct {
		Answers []struct{ Prompt, Answer []int } // the first is tiny-smolvlm's, about the cat
	}
	seeded, seededErr := os.ReadFile(pictureChats + "seeded.json")
	cat, catErr := os.ReadFile(catFile)
	spaced := filepath.Join(t.TempDir(), "my cat's.png")
	err := errors.Join(seededErr, catErr, json.Unmarshal(seeded, &recorded), os.WriteFile(spaced, cat, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	want := recorded[0].Answers[0]

	const question = "What is this?"
	gguf := []string{"-m", pictureChats + "tiny-smolvlm.gguf", "--mmproj", pictureChats + "mmproj-tiny-smolvlm.gguf"}
	for _, c := range []struct {
		stdin string
		args  []string
	}{
		{"", []string{"run", question, "--image", catFile}},
		{question, []string{"run", "--image", catFile}},
		{string(cat), append([]string{"run", "--image", "-", question}, gguf...)},
		{"/image " + spaced + "\n" + question, []string{"chat"}},
		{"/image " + catFile + "\n/clear\n/image \"" + spaced + "\"\n" + question, []string{"chat"}},
	} {
		args := slices.Concat(c.args[:1], []string{"-m", tinySmolVLM, "-n", "4", "--kv-dtype", "f32"}, c.args[1:])
		got := inferJSON[runResult](t, c.stdin, args...)[0]
		if !slices.Equal(got.PromptIDs, want.Prompt) || !slices.Equal(got.IDs, want.Answer) {
			t.Errorf("%v: got %v after %d tokens, want %v after %d",
				c.args, got.IDs, len(got.PromptIDs), want.Answer, len(want.Prompt))
		}
	}
}

func TestPicturesThatRunAndChatRefuse(t *testing.T) {
	for _, c := range []struct{ want, stdin, args string }{
		{"does not see images", "", "run hi --image " + catFile + " -m " + tinyLlama},
		{"does not see images", "/image " + catFile, "chat -m " + tinyLlama},
		{"absent.png", "", "run hi --image absent.png"},
		{"chat.go", "", "run hi --image chat.go"},
		{"--raw", "", "run hi --raw --image " + catFile},
		{"as an argument", "", "run --image -"},
		{"name of a file", "/image", "chat -m " + tinySmolVLM},
		{"takes no mmproj", "", "run hi --mmproj x -m " + tinySmolVLM},
	} {
		_, stderr, status := infer(t, c.stdin, strings.Fields(c.args)...)
		if status == 0 || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: got status %d and %q", c.args, status, stderr)
		}
	}
}

func TestADroppedFilesQuotingIsUndone(t *testing.T) {
	for typed, want := range map[string]string{
		`/a/my\ cat\ \(1\).png`: "/a/my cat (1).png", `'/a/cat'\''s.png'`: "/a/cat's.png",
		`"C:\my cat.png"`: `C:\my cat.png`, `C:\a\b.png`: `C:\a\b.png`, `"`: `"`,
	} {
		if got := typedPath(typed); got != want {
			t.Errorf("%s: got %s", typed, got)
		}
	}
}
