package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

const tinyLlama = "../../weights/tiny-llama"

// infer runs a command line in this process.
func infer(t *testing.T, stdin string, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errs)
	status = execute(t.Context(), root)
	return out.String(), errs.String(), status
}

// inferJSON runs a command line with --json, and decodes each line that it prints.
func inferJSON[Result any](t *testing.T, stdin string, args ...string) (results []Result) {
	t.Helper()
	stdout, stderr, status := infer(t, stdin, append(args, "--json")...)
	if status != 0 {
		t.Fatalf("%v: %s", args, stderr)
	}
	for line := range strings.Lines(stdout) {
		results = append(results, *new(Result))
		if err := json.Unmarshal([]byte(line), &results[len(results)-1]); err != nil {
			t.Fatalf("%v printed %q: %v", args, line, err)
		}
	}
	return results
}

// requireFailure checks that a command line prints nothing but one line of error, which mentions the cause.
func requireFailure(t *testing.T, cause, stdin string, args ...string) {
	t.Helper()
	stdout, stderr, status := infer(t, stdin, args...)
	if status != 1 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, cause) {
		t.Errorf("%.80q: got status %d, output %q and error %q; want one line with %q", args, status, stdout, stderr, cause)
	}
}

type runResult struct {
	Text         string
	PromptIDs    []int `json:"prompt_ids"`
	IDs          []int
	LogProbs     []float64
	FinishReason string `json:"finish_reason"`
}

func TestRunStreamsWhatItReports(t *testing.T) {
	args := []string{"run", "-m", tinyLlama, "-n", "9", "--temperature", "0.9", "--seed", "4"}
	result := inferJSON[runResult](t, "", append(args, "two", "words")...)[0]
	if len(result.IDs) != 9 || len(result.LogProbs) != 9 || result.LogProbs[0] >= 0 || result.FinishReason != "length" {
		t.Errorf("got %+v", result)
	}
	stdout, stderr, _ := infer(t, "two words\n", args...)
	if stdout != result.Text+"\n" || !strings.Contains(stderr, "tokens/s") {
		t.Errorf("got %q and %q, want %q", stdout, stderr, result.Text)
	}
}

func TestADraftChangesNoAnswer(t *testing.T) {
	args := []string{"run", "-m", tinyLlama, "-n", "30", "--kv-dtype", "f32", "hi"}
	want := inferJSON[runResult](t, "", args...)[0]
	if got := inferJSON[runResult](t, "", append(args, "--draft", tinyLlama)...)[0]; got.Text != want.Text {
		t.Errorf("got %q, want %q", got.Text, want.Text)
	}
	requireFailure(t, "same family", "", append(args, "--draft", "../../weights/opticks")...)
	requireFailure(t, "--draft", "", append(args, "--draft", "./missing")...)
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const clean = "café au lait\nthe second line\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := inferJSON[runResult](t, clean, "tokenize", "-m", tinyLlama)[0].IDs
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), string(wide)} {
		if got := inferJSON[runResult](t, text, "run", "--raw", "-n", "1", "-m", tinyLlama)[0].PromptIDs; !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
	if got := inferJSON[runResult](t, "\uFEFF"+clean, "tokenize", "-m", tinyLlama)[0].IDs; len(got) != len(want)+3 {
		t.Errorf("tokenize did not take its input byte for byte: %v", got)
	}
}

func TestChatRemembersUntilCleared(t *testing.T) {
	turns := inferJSON[runResult](t, "one\\\nmore\n\ntwo\r/clear\r\none\\\nmore\n/exit\nthree\n", "chat", "-m", tinyLlama, "-n", "3")
	if len(turns) != 3 {
		t.Fatalf("got %d answers", len(turns))
	}
	if first := turns[0].PromptIDs; !slices.Equal(turns[1].PromptIDs[:len(first)], first) || !slices.Equal(turns[2].PromptIDs, first) {
		t.Errorf("got %+v", turns)
	}
}

func TestBenchAndPerplexityFields(t *testing.T) {
	speed := inferJSON[map[string]any](t, "", "bench", "-m", tinyLlama, "-p", "0", "-n", "5", "--streams", "2", "--depth", "9")[0]
	if rate, _ := speed["decode_tps"].(float64); rate <= 0 || speed["prefill_tps"] != nil {
		t.Errorf("got %v", speed)
	}
	score := inferJSON[map[string]float64](t, strings.Repeat("z", 25), "perplexity", "-", "--ctx", "10", "-m", tinyLlama)[0]
	if score["perplexity"] <= 1 || score["tokens"] != 18 || score["windows"] != 2 {
		t.Errorf("got %v", score)
	}
}

func TestBadInputGetsOneLine(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	cutOff := t.TempDir()
	if err := os.CopyFS(cutOff, os.DirFS(tinyLlama)); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(cutOff, "model.safetensors"), 50000); err != nil {
		t.Fatal(err)
	}
	for cause, args := range map[string][]string{
		"model.safetensors":  {"run", "-m", cutOff, "hi"},
		"HF_HUB_OFFLINE":     {"run", "-m", "owner/model", "hi"},
		"context holds 8192": {"run", "-m", tinyLlama, strings.Repeat("z", 9000)},
		"--cache-budget":     {"run", "-m", tinyLlama, "--cache-budget", "1", strings.Repeat("z", 2100), "--kv-dtype", "f32"},
		"no prompt":          {"run", "-m", tinyLlama},
		"top-p":              {"run", "-m", tinyLlama, "--top-p", "2", "hi"},
		"--precision":        {"run", "--precision", "half", "hi"},
		"--kv-dtype":         {"run", "--kv-dtype", "q8", "hi"},
		"unknown device":     {"run", "--device", "tpu", "hi"},
		"infer run --help":   {"run", "--nonsense"},
		"FILE":               {"perplexity"},
		"negative":           {"bench", "-m", tinyLlama, "-p", "-1"},
	} {
		requireFailure(t, cause, "", args...)
	}
	requireFailure(t, "line 2 of standard input is not UTF-8", "fine\ncaf\xe9", "run")
	for _, command := range []string{"run", "chat"} {
		requireFailure(t, "line 1 of standard input has a NUL", "h\x00i\x00", command, "-m", tinyLlama, "-n", "1")
	}
}
