package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestSchemaFiles(t *testing.T) {
	save := func(content string) string {
		path := filepath.Join(t.TempDir(), "schema.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, content := range []string{`{"const": "é"}`, "\uFEFF{\r\n\t\"const\": \"\\u00e9\"\r\n}\r\n"} {
		if stdout, stderr, _ := infer(t, "", "run", "-m", tinyLlama, "--schema", save(content), "Hello"); stdout != "\"é\"\n" {
			t.Errorf("%q: got %q and %q", content, stdout, stderr)
		}
	}
	// The schema is checked before the model is looked for.
	requireFailure(t, `"not"`, "", "run", "-m", t.TempDir(), "--schema", save(`{"not": {}}`), "Hello")
	stdout, stderr, _ := infer(t, "Hello", "run", "-m", tinyLlama, "--schema", save(`{"const": 1, "not": {}}`), "--strict=false")
	if stdout != "1\n" || !strings.Contains(stderr, `Not enforced: "not" at "#"`) {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	requireFailure(t, "line 2", "", "run", "-m", tinyLlama, "--schema", save("{\n'type': 'null'}"), "Hello")
	requireFailure(t, "absent.json", "", "run", "-m", tinyLlama, "--schema", "absent.json", "Hello")
}

func TestRegex(t *testing.T) {
	for _, pattern := range []string{`yes|no`, ` ?\d{3}-[a-zé東]{2,5}`, `\n.{4}`} {
		got := inferJSON[runResult](t, "Hello", "run", "-m", tinyLlama, "--regex", pattern, "--temperature", "1", "--seed", "1")[0]
		if !regexp.MustCompile("^(?:"+pattern+")$").MatchString(got.Text) || got.FinishReason != "stop" {
			t.Errorf("%s: got %q, ending with %s", pattern, got.Text, got.FinishReason)
		}
	}
	requireFailure(t, "not closed", "", "run", "-m", t.TempDir(), "--regex", "(a", "Hello")
	requireFailure(t, "too complex", "", "run", "-m", t.TempDir(), "--regex", ".*a.{30}", "Hello")
	requireFailure(t, "only the empty", "", "run", "-m", t.TempDir(), "--regex", "", "Hello")
	requireFailure(t, "cannot go with", "", "run", "--regex", "a", "--schema", "a.json", "Hello")
}
