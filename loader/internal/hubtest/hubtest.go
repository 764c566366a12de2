// Package hubtest runs a local server that answers as the Hugging Face hub does, for tests.
package hubtest

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Model is the one model that a Hub serves.
const Model = "owner/model"

// Hub serves Model. As on the real hub, weights redirect to a second host and other files to another path.
type Hub struct {
	Cache string // the client's cache folder

	// Mirror makes it answer as mirrors do: no redirects, no listing, no error codes. Set it before any request.
	Mirror bool
	// Gate, if set, sees each request to the hub's own host first, and reports whether it has answered.
	Gate func(w http.ResponseWriter, r *http.Request) bool
	// Intercept, if set, sees each request for a file's bytes, and reports whether it has answered.
	Intercept func(w http.ResponseWriter, r *http.Request, contents []byte) bool

	hub, storage *httptest.Server

	mu       sync.Mutex
	commits  map[string]map[string][]byte
	head     string
	requests []string
}

// Start runs a hub until the test ends, and points the environment at it and at an empty cache.
func Start(t *testing.T, files map[string][]byte) *Hub {
	home := t.TempDir()
	h := &Hub{Cache: home + "/hub", commits: map[string]map[string][]byte{}}
	h.Commit(files)
	h.hub, h.storage = httptest.NewServer(h.handler("hub")), httptest.NewServer(h.handler("storage"))
	t.Cleanup(h.Stop)
	for _, name := range []string{
		"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DOWNLOAD_TIMEOUT",
		"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_HUB_DISABLE_SYMLINKS",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", h.hub.URL)
	return h
}

// Stop takes the hub off the network.
func (h *Hub) Stop() {
	h.hub.Close()
	h.storage.Close()
}

// Commit moves the main branch to new files, and returns the commit's id.
func (h *Hub) Commit(files map[string][]byte) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.head = fmt.Sprintf("%040d", len(h.commits)+1)
	h.commits[h.head] = files
	return h.head
}

// Requests returns a line for each request since the last call: host, method, file, range and authorisation.
func (h *Hub) Requests() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests := h.requests
	h.requests = nil
	return requests
}

func (h *Hub) handler(host string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{owner}/{name}/resolve/{revision}/{file...}", h.resolve)
	api := http.NewServeMux()
	api.HandleFunc("/api/models/{owner}/{name}/revision/{revision}", h.list)
	api.HandleFunc("/api/bytes/{owner}/{name}/{revision}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		_, files := h.find(w, r)
		h.serve(w, r, files[r.PathValue("file")])
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		line := strings.Fields(fmt.Sprintln(host, r.Method, Subject(r), r.Header.Get("Range"), r.Header.Get("Authorization")))
		h.mu.Lock()
		h.requests = append(h.requests, strings.Join(line, " "))
		h.mu.Unlock()
		switch {
		case host == "hub" && h.Gate != nil && h.Gate(w, r):
		case strings.HasPrefix(r.URL.Path, "/api/"):
			api.ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// Subject returns what a request asks for: the last part of a file's name, or "listing".
func Subject(r *http.Request) string {
	if strings.HasPrefix(r.URL.Path, "/api/models/") {
		return "listing"
	}
	return path.Base(r.URL.Path)
}

// AtOnce is a [time.After] that does not wait.
func AtOnce(time.Duration) <-chan time.Time { return time.After(0) }

// find returns the commit that a request is about, or answers it with a refusal.
func (h *Hub) find(w http.ResponseWriter, r *http.Request) (commit string, files map[string][]byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if commit = r.PathValue("revision"); commit == "main" {
		commit = h.head
	}
	switch model := r.PathValue("owner") + "/" + r.PathValue("name"); {
	case model == "owner/gated":
		h.refuse(w, http.StatusUnauthorized, "GatedRepo")
	case model != Model:
		h.refuse(w, http.StatusUnauthorized, "RepoNotFound")
	case h.commits[commit] == nil:
		h.refuse(w, http.StatusNotFound, "RevisionNotFound")
	default:
		return commit, h.commits[commit]
	}
	return "", nil
}

func (h *Hub) refuse(w http.ResponseWriter, status int, code string) {
	if !h.Mirror {
		w.Header().Set("X-Error-Code", code)
	} else if w.Header().Del("X-Repo-Commit"); status == http.StatusUnauthorized {
		status = http.StatusForbidden
	}
	w.WriteHeader(status)
}

func (h *Hub) list(w http.ResponseWriter, r *http.Request) {
	if h.Mirror {
		http.NotFound(w, r)
	} else if commit, files := h.find(w, r); files != nil {
		var siblings []map[string]string
		for name := range files {
			siblings = append(siblings, map[string]string{"rfilename": name})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"sha": commit, "siblings": siblings}) // the client reports a failure
	}
}

func (h *Hub) resolve(w http.ResponseWriter, r *http.Request) {
	commit, files := h.find(w, r)
	if files == nil {
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	name := r.PathValue("file")
	contents, ok := files[name]
	location := "/api/bytes/" + Model + "/" + commit + "/" + name
	switch {
	case !ok:
		h.refuse(w, http.StatusNotFound, "EntryNotFound")
	case h.Mirror:
		h.serve(w, r, contents)
	case slices.Contains([]string{".safetensors", ".gguf", ".bin"}, path.Ext(name)):
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(contents)))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(contents)))
		http.Redirect(w, r, h.storage.URL+location, http.StatusFound)
	default:
		http.Redirect(w, r, location, http.StatusTemporaryRedirect)
	}
}

func (h *Hub) serve(w http.ResponseWriter, r *http.Request, contents []byte) {
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents), contents))))
	if h.Intercept == nil || !h.Intercept(w, r, contents) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(contents))
	}
}
