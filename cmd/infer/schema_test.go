package main

import (
	"os"
	"path/filepath"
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
	requireFailure(t, `"pattern"`, "", "run", "-m", t.TempDir(), "--schema", save(`{"pattern": "a"}`), "Hello")
	requireFailure(t, "line 2", "", "run", "-m", tinyLlama, "--schema", save("{\n'type': 'null'}"), "Hello")
	requireFailure(t, "absent.json", "", "run", "-m", tinyLlama, "--schema", "absent.json", "Hello")
}
