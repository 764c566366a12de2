package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// editedLlama returns a copy of tiny-llama with one change to its config.
func editedLlama(t *testing.T, from, to string) string {
	dir := t.TempDir()
	config, err := os.ReadFile(filepath.Join(tinyLlama, "config.json"))
	if err == nil {
		err = os.CopyFS(dir, os.DirFS(tinyLlama))
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "config.json"), []byte(strings.Replace(string(config), from, to, 1)), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestInspectAndPullSayWhetherAModelRuns(t *testing.T) {
	if report := inferJSON[inspection](t, "", "inspect", tinyLlama)[0]; !slices.Equal(report.Tasks, []string{"generate"}) {
		t.Errorf("got %q and %q", report.Tasks, report.Reason)
	}
	mamba := editedLlama(t, `"llama"`, `"mamba"`)
	report := inferJSON[inspection](t, "", "inspect", mamba)[0]
	if report.Tasks == nil || len(report.Tasks) > 0 ||
		!strings.Contains(report.Reason, `"mamba"`) || report.Parameters == 0 {
		t.Errorf("got %q and %q", report.Tasks, report.Reason)
	}
	for model, want := range map[string]string{tinyBERT: "runs yes: embed", mamba: "runs no: unsupported"} {
		if stdout, _, _ := infer(t, "", "inspect", model); !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
			t.Errorf("got %.200q, want %q", stdout, want)
		}
	}
	stdout, stderr, status := infer(t, "", "pull", mamba)
	if status != 0 || stdout != mamba+"\n" || !strings.HasPrefix(stderr, "warning: this model will not run") {
		t.Errorf("got status %d, %q and %q", status, stdout, stderr)
	}
}

func TestAWaitForTheHubIsAnnounced(t *testing.T) {
	var failed atomic.Bool
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !failed.Swap(true) {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("1", 40))
		http.ServeFile(w, r, filepath.Join(tinyLlama, path.Base(r.URL.Path)))
	}))
	defer hub.Close()
	for name, value := range map[string]string{
		"HF_ENDPOINT": hub.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
	} {
		t.Setenv(name, value)
	}
	if _, stderr, status := infer(t, "", "inspect", "owner/model"); status != 0 || !strings.Contains(stderr, "waiting 1s") {
		t.Errorf("got status %d and %q", status, stderr)
	}
}
