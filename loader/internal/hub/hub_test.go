package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wick/wick/loader/internal/hubtest"
)

const weightsName = "model.safetensors"

var (
	weights = bytes.Repeat([]byte("0123456789"), 1000)
	files   = map[string][]byte{"config.json": []byte("{}"), "sub/a b.txt": []byte("a"), "empty": {}, weightsName: weights}
)

func init() { After = hubtest.AtOnce }

func open(t *testing.T, id, revision string) *Repo {
	r, err := Open(id, revision, Observer{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func model(t *testing.T) *Repo { return open(t, hubtest.Model, "main") }

func requireFile(t *testing.T, r *Repo, name string, want []byte) {
	t.Helper()
	path, err := r.Path(t.Context(), name)
	if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: got %d bytes, want %d; error %v", name, len(got), len(want), err)
	}
}

func requireFailure(t *testing.T, r *Repo, name, cause string, absent bool) {
	t.Helper()
	_, err := r.Path(t.Context(), name)
	if err == nil || !strings.Contains(err.Error(), cause) || errors.Is(err, fs.ErrNotExist) != absent {
		t.Errorf("%s: got error %v, want %q with absent = %v", name, err, cause, absent)
	}
}

func TestACachedModelNeedsNoRequest(t *testing.T) {
	for _, mirror := range []bool{false, true} {
		h := hubtest.Start(t, files)
		h.Mirror = mirror
		for run := range 2 {
			h.Requests()
			r := model(t)
			requireFailure(t, r, "optional.json", "optional.json", true) // before a mirror has named the commit
			for name, want := range files {
				requireFile(t, r, name, want)
			}
			if requests := h.Requests(); run == 1 && requests != nil {
				t.Errorf("mirror = %v: the second run sent %v", mirror, requests)
			}
		}
	}
}

func TestTheCacheHasPythonsLayout(t *testing.T) {
	h := hubtest.Start(t, files)
	commit := h.Commit(files)
	r := model(t)
	requireFile(t, r, weightsName, weights)
	requireFailure(t, r, "optional.json", "has no", true)
	root := filepath.Join(h.Cache, "models--owner--model")
	for name, want := range map[string]string{
		"refs/main": commit,
		"snapshots/" + commit + "/" + weightsName:       string(weights),
		".no_exist/" + commit + "/optional.json":        "",
		fmt.Sprintf("blobs/%x", sha256.Sum256(weights)): string(weights),
	} {
		if got, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(got) != want {
			t.Errorf("%s: %d bytes, error %v", name, len(got), err)
		}
	}
}

func TestTheTokenGoesToTheHubAlone(t *testing.T) {
	h := hubtest.Start(t, files)
	t.Setenv("HF_TOKEN", "made-up\n")
	requireFile(t, model(t), weightsName, weights)
	want := []string{
		"hub HEAD model.safetensors Bearer made-up", "hub GET listing Bearer made-up",
		"hub GET model.safetensors Bearer made-up", "storage GET model.safetensors",
	}
	if got := h.Requests(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// sendHalf starts an answer and stops half-way through the file.
func sendHalf(w http.ResponseWriter, contents []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(contents)))
	_, _ = w.Write(contents[:len(contents)/2])
	w.(http.Flusher).Flush()
}

func TestDownloadsResume(t *testing.T) {
	for _, fault := range []string{"dropped", "stalled", "killed"} {
		t.Run(fault, func(t *testing.T) {
			h := hubtest.Start(t, files)
			var failed atomic.Bool
			h.Intercept = func(w http.ResponseWriter, r *http.Request, contents []byte) bool {
				if failed.Swap(true) {
					return false
				}
				if sendHalf(w, contents); fault != "dropped" {
					<-r.Context().Done()
				}
				return true
			}
			if fault == "stalled" {
				t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5")
			}
			if fault == "killed" {
				ctx, cancel := context.WithCancel(t.Context())
				r := model(t)
				r.progress = func(_ string, done, total int64) {
					if done == total/2 {
						cancel()
					}
				}
				if _, err := r.Path(ctx, weightsName); !errors.Is(err, context.Canceled) {
					t.Fatalf("got error %v", err)
				}
				cancel()
			}
			requireFile(t, model(t), weightsName, weights)
			if requests := h.Requests(); !slices.Contains(requests, "storage GET model.safetensors bytes=5000-") {
				t.Errorf("got %q", requests)
			}
		})
	}
}

func TestWhateverWasLeftBehind(t *testing.T) {
	for name, left := range map[string][]byte{
		"wrong bytes": []byte("junk"), "too long": slices.Concat(weights, weights), "whole": weights, "no ranges": weights[:10],
	} {
		t.Run(name, func(t *testing.T) {
			h := hubtest.Start(t, files)
			if name == "no ranges" {
				h.Intercept = func(_ http.ResponseWriter, r *http.Request, _ []byte) bool { r.Header.Del("Range"); return false }
			}
			r := model(t)
			if err := writeFile(r.cachePath("blobs", fmt.Sprintf("%x.incomplete", sha256.Sum256(weights))), string(left)); err != nil {
				t.Fatal(err)
			}
			requireFile(t, r, weightsName, weights)
		})
	}
}

func TestDamagedDownloadsAreNotKept(t *testing.T) {
	h := hubtest.Start(t, files)
	h.Intercept = func(w http.ResponseWriter, r *http.Request, contents []byte) bool {
		if r.Method == http.MethodGet {
			_, _ = w.Write(bytes.Repeat([]byte("x"), len(contents)))
		}
		return r.Method == http.MethodGet
	}
	r := model(t)
	requireFailure(t, r, weightsName, "hash", false)   // SHA-256
	requireFailure(t, r, "config.json", "hash", false) // Git's
	if blobs, _ := os.ReadDir(r.cachePath("blobs")); len(blobs) > 0 {
		t.Errorf("kept %v", blobs)
	}
}

func TestETagsThatAreNoHashes(t *testing.T) {
	h := hubtest.Start(t, files)
	h.Mirror = true
	h.Intercept = func(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
		w.Header().Set("ETag", `W/"one/for:all"`)
		return false
	}
	for name, want := range files {
		requireFile(t, model(t), name, want)
	}
}

func TestConcurrentClientsDownloadOnce(t *testing.T) {
	h := hubtest.Start(t, files)
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() { requireFile(t, model(t), weightsName, weights) })
	}
	clients.Wait()
	if n := strings.Count(fmt.Sprint(h.Requests()), "storage GET"); n != 1 {
		t.Errorf("downloaded %d times", n)
	}
}

func TestRefusalsNameTheWayOut(t *testing.T) {
	h := hubtest.Start(t, files)
	requireFailure(t, open(t, "owner/gated", "main"), "config.json", "accept its terms", false)
	requireFailure(t, open(t, "owner/typo", "main"), "config.json", "check the name", false)
	requireFailure(t, open(t, hubtest.Model, "v9"), "config.json", `no revision "v9"`, false)
	requireFailure(t, model(t), "../config.json", "inside the model", false)
	h.Stop()
	requireFailure(t, model(t), "config.json", "check the network", false)
	t.Setenv("HF_HUB_OFFLINE", "1")
	requireFailure(t, model(t), "config.json", "HF_HUB_OFFLINE", false)
}

func TestAnOutageDuringADownloadHidesNoFile(t *testing.T) {
	h := hubtest.Start(t, files)
	r := model(t)
	requireFile(t, r, weightsName, weights)
	h.Stop()
	requireFailure(t, r, "config.json", "cannot reach", false)
}

func TestAnUpdateAsksAgainForWhatAMirrorLacked(t *testing.T) {
	h := hubtest.Start(t, files)
	h.Mirror = true
	var lacking atomic.Bool
	h.Intercept = func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		if !lacking.Swap(false) {
			return false
		}
		http.NotFound(w, r)
		return true
	}
	lacking.Store(true)
	requireFailure(t, model(t), weightsName, "has no", true)
	r := model(t)
	err := r.Update(func() error {
		requireFile(t, r, "config.json", files["config.json"])
		requireFile(t, r, weightsName, weights)
		return nil
	})
	if err != nil || isFile(r.absencePath(weightsName)) {
		t.Errorf("got error %v, or the cache still says that the weights do not exist", err)
	}
}

func TestUpdatesAreWholeOrNotAtAll(t *testing.T) {
	h := hubtest.Start(t, files)
	requireFile(t, model(t), "config.json", files["config.json"])
	newer := []byte(`{"new": 1}`)
	h.Commit(map[string][]byte{"config.json": newer, weightsName: newer})
	requireFile(t, model(t), weightsName, weights) // from the commit that the config came from

	for _, result := range []error{errors.New("interrupted"), nil} {
		requireFile(t, model(t), "config.json", files["config.json"])
		r := model(t)
		if err := r.Update(func() error { requireFile(t, r, "config.json", newer); return result }); !errors.Is(err, result) {
			t.Errorf("got error %v", err)
		}
	}
	requireFile(t, model(t), "config.json", newer)
}

func TestASilentHubIsAskedOnce(t *testing.T) {
	hubtest.Start(t, nil)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	t.Setenv("HF_ENDPOINT", "http://"+listener.Addr().String())
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.1")
	if _, err := model(t).Path(t.Context(), "config.json"); !errors.Is(err, ErrOffline) {
		t.Errorf("got %v", err)
	}
	for range 2 { // The kernel has kept each connection that was made.
		_ = listener.SetDeadline(time.Now().Add(50 * time.Millisecond))
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		connection.Close()
	}
	t.Error("it was asked again")
}
