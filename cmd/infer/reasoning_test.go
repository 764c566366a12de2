package main

import (
	"slices"
	"strings"
	"testing"
)

const opensThoughts = "testdata/thinks.jinja"

func TestThoughtsGoApartFromTheAnswer(t *testing.T) {
	type result struct {
		Text     string
		Thoughts string `json:"reasoning_content"`
	}
	for _, command := range []string{"run", "chat"} {
		args := []string{command, "-m", tinyLlama, "--chat-template", opensThoughts, "--reasoning-budget", "4", "-n", "20"}
		whole := inferJSON[result](t, "Hello", args...)[0]
		apart := inferJSON[result](t, "Hello", append(slices.Clip(args), "--reasoning-format", "auto")...)[0]
		thoughts, answer, _ := strings.Cut(whole.Text, "</think>")
		if whole.Thoughts != "" || answer == "" || apart.Thoughts != strings.TrimSpace(thoughts) ||
			apart.Text != strings.TrimLeft(answer, " \n") {
			t.Errorf("%s: got %q whole and %q apart", command, whole, apart)
		}
		if stdout, stderr, _ := infer(t, "Hello", args...); stdout != apart.Text+"\n" ||
			!strings.HasPrefix(stderr, apart.Thoughts+"\n\n") {
			t.Errorf("%s: printed %q and %q, want %q", command, stdout, stderr, apart)
		}
	}
	requireFailure(t, "auto or none", "", "run", "--reasoning-format", "deep", "Hello")
	requireFailure(t, "one of none,", "", "run", "-m", tinyLlama, "--reasoning-effort", "much", "Hello")
}

func TestContinue(t *testing.T) {
	plain := inferJSON[runResult](t, "Hello", "run", "-m", tinyLlama, "-n", "1")[0]
	begun := inferJSON[runResult](t, "Hello", "run", "-m", tinyLlama, "-n", "1", "--continue", "7")[0]
	if !slices.Equal(begun.PromptIDs[:len(begun.PromptIDs)-1], plain.PromptIDs) {
		t.Errorf("the prompt is %v, want one token after %v", begun.PromptIDs, plain.PromptIDs)
	}
	requireFailure(t, "--raw", "", "run", "--raw", "--continue", "It", "Hello")
}
