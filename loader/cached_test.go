package loader_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hubtest"
)

// A cacheFolder is a cache that a test lays out by hand, as huggingface_hub does.
type cacheFolder string

func emptyCache(t *testing.T) cacheFolder {
	dir := t.TempDir()
	t.Setenv("HF_HUB_CACHE", dir)
	return cacheFolder(dir)
}

func (c cacheFolder) path(name string) string {
	path := filepath.Join(string(c), name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o777))
	return path
}

func (c cacheFolder) write(name, text string) {
	must(0, os.WriteFile(c.path(name), []byte(text), 0o666))
}

func (c cacheFolder) link(t *testing.T, name, target string) {
	relative := must(filepath.Rel(filepath.Dir(c.path(name)), c.path(target)))
	if err := os.Symlink(relative, c.path(name)); err != nil {
		t.Skip(err)
	}
}

// add stores a commit of o/NAME. Each file's contents are also the name of its blob.
func (c cacheFolder) add(t *testing.T, name, ref, commit string, contents files) {
	repo := "models--o--" + name
	if ref != "" {
		c.write(repo+"/refs/"+ref, commit)
	}
	for file, text := range contents {
		c.write(repo+"/blobs/"+text, text)
		c.link(t, repo+"/snapshots/"+commit+"/"+file, repo+"/blobs/"+text)
	}
}

func expectCached(t *testing.T, total int64, want ...string) {
	t.Helper()
	models, bytes, err := loader.Cached()
	var got []string
	for _, m := range models {
		got = append(got, fmt.Sprint(m.Name, " ", m.Bytes, "+", m.Unfinished, " ", m.HasWeights))
	}
	if err != nil || bytes != total || !slices.Equal(got, want) {
		t.Errorf("got %q in %d bytes and %v, want %q in %d", got, bytes, err, want, total)
	}
}

func expectFreed(t *testing.T, name string, want int64) {
	t.Helper()
	if freed, err := loader.Remove(t.Context(), name); err != nil || freed != want {
		t.Errorf("%s: freed %d with %v, want %d", name, freed, err, want)
	}
}

func TestRemovingARevisionKeepsWhatOthersUse(t *testing.T) {
	c := emptyCache(t)
	expectCached(t, 0)
	c.add(t, "m", "main", "c3", files{"config.json": "cc", "model.safetensors": "new"})
	c.add(t, "m", "refs/pr/1", "c2", files{"config.json": "cc", "model.safetensors": "older"})
	c.add(t, "m", "", "c1", files{"config.json": "c", "sub/model.safetensors": "older"})
	c.write("models--o--m/blobs/next.1234abcd.incomplete", "part")
	c.add(t, "tokens", "main", "c1", files{"tokenizer.json": "t"})
	c.write("datasets--o--m/blobs/a", "not a model")
	expectCached(t, 16, "o/m 5+4 true", "o/m@c1 6+0 true", "o/m@refs/pr/1 7+0 true", "o/tokens 1+0 false")

	expectFreed(t, "o/m@c1", 1)
	expectFreed(t, "o/m@refs/pr/1", 5)
	expectCached(t, 10, "o/m 5+4 true", "o/tokens 1+0 false")
	if _, err := os.Stat(c.path("models--o--m/refs/refs/pr/1")); err == nil {
		t.Error("the ref outlasts its snapshot")
	}
	expectFreed(t, "o/m", 9)
	if _, err := os.Stat(c.path("models--o--m")); err == nil {
		t.Error("the folder is still there")
	}
	expectCached(t, 1, "o/tokens 1+0 false")
}

func TestRemovingOneGGUFModel(t *testing.T) {
	c := emptyCache(t)
	c.add(t, "g", "main", "c1", files{
		"a-q4_0.gguf": "a", "b-Q4_0.gguf": "bb", "a-F16.gguf": "half", "a-BF16.gguf": "brain",
		"Q8_0/a-Q8_0-00001-of-00002.gguf": "one", "Q8_0/a-Q8_0-00002-of-00002.gguf": "two",
		"Q5_0/a.gguf": "5", // To Open, as to llama.cpp, a folder's name is no tag.
	})
	expectCached(t, 19, "o/g/Q5_0/a.gguf 1+0 true", "o/g/a-q4_0.gguf 1+0 true", "o/g/b-Q4_0.gguf 2+0 true",
		"o/g:BF16 5+0 true", "o/g:F16 4+0 true", "o/g:Q8_0 6+0 true")
	for name, cause := range map[string]string{
		"o/g:Q4_0": "several files", "o/g:Q6_K": "which has o/g", "o/g@v2": "not in the cache",
		"o/other": "not in the cache", "o/g:latest": "not in the cache", "../o/g": "not a hub name",
		"o/g/../../x.gguf": "not in the cache", tinyLlama: "not a hub name",
	} {
		if _, err := loader.Remove(t.Context(), name); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", name, err, cause)
		}
	}
	expectFreed(t, "o/g/Q5_0/a.gguf", 1)
	expectFreed(t, "o/g:f16", 4)
	expectFreed(t, "hf.co/o/g:Q8_0", 6)
	expectFreed(t, "o/g/b-Q4_0.gguf", 2)
	expectCached(t, 6, "o/g:BF16 5+0 true", "o/g:Q4_0 1+0 true")
}

func TestRemovingFollowsOnlyTheLastLinkToTheSharedStore(t *testing.T) {
	c, shared := emptyCache(t), "blobs/ab/"+strings.Repeat("ab", 32)
	c.write("blobs/.huggingface-shared-blobs", "1\n")
	c.write(shared, "weights")
	c.write(shared+".refs", "models--o--a/blobs/w\nmodels--o--b/blobs/w\n")
	c.write("mine/blobs/notes", "mine")
	for _, repo := range []string{"models--o--a", "models--o--b"} {
		c.write(repo+"/refs/main", "c1")
		c.link(t, repo+"/blobs/w", shared)
		c.link(t, repo+"/snapshots/c1/model.safetensors", repo+"/blobs/w")
	}
	c.link(t, "models--o--a/snapshots/c1/notes", "mine/blobs/notes")
	expectCached(t, 11, "o/a 11+0 true", "o/b 7+0 true")
	expectFreed(t, "o/a", 0)
	expectCached(t, 7, "o/b 7+0 true")
	expectFreed(t, "o/b", 7)
	if _, err := os.Stat(c.path("mine/blobs/notes")); err != nil {
		t.Error(err)
	}
}

func TestRemovingLeavesADownloadAlone(t *testing.T) {
	c := emptyCache(t)
	c.add(t, "m", "main", "c1", files{"config.json": "c"})
	python := flock.New(c.path(".locks/models--o--m/next.lock"))
	must(0, python.Lock())
	if _, err := loader.Remove(t.Context(), "o/m"); err == nil || !strings.Contains(err.Error(), "being downloaded") {
		t.Errorf("got %v", err)
	}
	expectCached(t, 1, "o/m 1+0 false")
	python.Close()
	expectFreed(t, "o/m", 1)
}

func TestRemovingFailsAtEveryStageOfAPull(t *testing.T) {
	h := readFolder(tinyLlama).serve(t)
	var once sync.Mutex
	h.Gate = func(http.ResponseWriter, *http.Request) bool {
		once.Lock()
		defer once.Unlock()
		if _, err := loader.Remove(t.Context(), hubtest.Model); err == nil {
			t.Error("a model was removed while it was pulled")
		}
		return false
	}
	must(loader.Pull(t.Context(), hubtest.Model))
	h.Requests()
	_, total, _ := loader.Cached()
	must(open(t, hubtest.Model, loader.Offline()).Weights(t.Context()))
	expectFreed(t, hubtest.Model, total)

	_, err := open(t, hubtest.Model, loader.Offline()).Config(t.Context())
	_, adapterErr := open(t, tinyLlama, loader.Offline(), loader.LoRA(hubtest.Model)).Weights(t.Context())
	if !errors.Is(err, loader.ErrOffline) || !errors.Is(adapterErr, loader.ErrOffline) || h.Requests() != nil {
		t.Errorf("offline, got %v and %v", err, adapterErr)
	}
	if _, err := loader.Remove(t.Context(), hubtest.Model); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
