package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// cacheWith makes a cache for the test, in which owner/NAME is each checkpoint of weights/.
func cacheWith(t *testing.T, names ...string) {
	cache, commit := t.TempDir(), strings.Repeat("a", 40)
	t.Setenv("HF_HUB_CACHE", cache)
	for _, name := range names {
		repo := filepath.Join(cache, "models--owner--"+name)
		for _, err := range []error{
			os.CopyFS(filepath.Join(repo, "snapshots", commit), os.DirFS("../../weights/"+name)),
			os.Mkdir(filepath.Join(repo, "refs"), 0o777),
			os.WriteFile(filepath.Join(repo, "refs", "main"), []byte(commit), 0o666),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestListAndRemove(t *testing.T) {
	cacheWith(t, "tiny-bert", "tiny-llama")
	type row struct {
		Model string
		Bytes int
		Freed int `json:"freed_bytes"`
	}
	rows := inferJSON[row](t, "", "list")
	if len(rows) != 2 || rows[1].Model != "owner/tiny-llama" || rows[1].Bytes < 100_000 {
		t.Fatalf("got %+v", rows)
	}
	if stdout, _, _ := infer(t, "", "list"); !strings.Contains(stdout, "owner/tiny-llama  "+describeBytes(rows[1].Bytes)) {
		t.Errorf("got %s", stdout)
	}
	if removed := inferJSON[row](t, "", "rm", "owner/tiny-llama"); removed[0].Freed != rows[1].Bytes {
		t.Errorf("got %+v, want %d bytes", removed, rows[1].Bytes)
	}
	requireFailure(t, "see 'infer list'", "", "rm", "owner/tiny-llama")
	if left := inferJSON[row](t, "", "list"); len(left) != 1 || left[0] != rows[0] {
		t.Errorf("got %+v", left)
	}
}

func TestTabOffersCachedModels(t *testing.T) {
	cacheWith(t, "tiny-bert", "tiny-llama")
	for line, want := range map[string]string{
		"run -m ow":               "owner/tiny-bert owner/tiny-llama :4",
		"run -m ./":               "gguf safetensors :8",
		"inspect owner/tiny-l":    "owner/tiny-llama :4",
		"rm owner/tiny-bert owne": "owner/tiny-llama :4",
		"rm ./":                   ":4",
	} {
		stdout, _, _ := infer(t, "", strings.Fields("__complete "+line)...)
		if got := strings.Join(strings.Fields(stdout), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
