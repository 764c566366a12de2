package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wick/wick/loader/internal/hubtest"
)

// recorded reads what tests/reference/hub_client.py saw huggingface_hub do.
func recorded[T any](t *testing.T, name string) (record T) {
	data, err := os.ReadFile("../../../tests/testdata/hub/" + name)
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		t.Fatal(err)
	}
	return record
}

type answer struct {
	Status  int
	Headers map[string]string
}

// failWith has the hub give these answers to the first requests of a kind, such as "GET listing".
func failWith(h *hubtest.Hub, kind string, answers ...answer) {
	var count atomic.Int64
	h.Gate = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method+" "+hubtest.Subject(r) != kind || int(count.Load()) >= len(answers) {
			return false
		}
		next := answers[count.Add(1)-1]
		for key, value := range next.Headers {
			w.Header().Set(key, value)
		}
		w.WriteHeader(next.Status)
		return true
	}
}

func TestWaitsAreThoseOfPython(t *testing.T) {
	type outage struct {
		Answers  []answer
		Waits    []float64
		Succeeds bool
	}
	defer func() { After = hubtest.AtOnce }()
	for name, want := range recorded[map[string]outage](t, "outages.json") {
		for _, kind := range []string{"HEAD config.json", "GET config.json", "GET listing"} {
			failWith(hubtest.Start(t, files), kind, want.Answers...)
			var waits []float64
			After = func(d time.Duration) <-chan time.Time { waits = append(waits, d.Seconds()); return time.After(0) }
			r, announced := model(t), 0
			r.warn = func(w error) { announced += strings.Count(w.Error(), "; waiting ") }
			var err error
			if kind == "GET listing" {
				_, err = r.List(t.Context())
			} else {
				_, err = r.Path(t.Context(), "config.json")
			}
			if !slices.Equal(waits, want.Waits) || announced != len(waits) {
				t.Errorf("%s to %s: waited %v and announced %d, want %v", name, kind, waits, announced, want.Waits)
			}
			if (err == nil) != want.Succeeds || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s to %s: got error %v", name, kind, err)
			}
		}
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	failWith(hubtest.Start(t, files), "HEAD config.json", answer{429, map[string]string{"Retry-After": "600"}})
	After = time.After
	defer func() { After = hubtest.AtOnce }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := model(t)
	r.warn = func(error) { cancel() }
	if _, err := r.Path(ctx, "config.json"); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v", err)
	}
}

func TestOnlyA404MakesAFileAbsent(t *testing.T) {
	for _, mirror := range []bool{false, true} {
		for _, status := range []int{400, 401, 403, 408, 429, 500, 503} {
			h := hubtest.Start(t, files)
			h.Mirror = mirror
			requireFile(t, model(t), weightsName, weights)
			failWith(h, "HEAD config.json", slices.Repeat([]answer{{Status: status}}, 20)...)
			requireFailure(t, model(t), "config.json", fmt.Sprint(status), false)
			t.Setenv("HF_HUB_OFFLINE", "1")
			requireFailure(t, model(t), "config.json", "not in the cache", false)
		}
	}
}

func TestTheHubsOwnExplanationIsShown(t *testing.T) {
	for status, message := range map[int]string{
		401: "Invalid credentials in Authorization header",
		403: "Please enable access to public gated repositories in your fine-grained token settings",
	} {
		failWith(hubtest.Start(t, files), "HEAD config.json", answer{status, map[string]string{"X-Error-Message": message}})
		t.Setenv("HUGGING_FACE_HUB_TOKEN", "made-up")
		_, err := model(t).Path(t.Context(), "config.json")
		text := fmt.Sprint(err)
		if !strings.Contains(text, message) || !strings.Contains(text, "HUGGING_FACE_HUB_TOKEN") ||
			strings.Contains(text, "no such model") || strings.Contains(text, "made-up") {
			t.Errorf("%d: got error %v", status, err)
		}
	}
}

func FuzzAskedWait(f *testing.F) {
	f.Add("3", "")
	f.Add("Wed, 21 Oct 2065 07:28:00 GMT", `"api";r=1;t=2`)
	f.Add("4294967295", `"resolvers";r=0;t=99999999999999999999`)
	f.Add("Fri, 31 Dec 9999 23:59:59 GMT", "")
	f.Fuzz(func(t *testing.T, retryAfter, rateLimit string) {
		headers := http.Header{"Retry-After": {retryAfter}, "Ratelimit": {rateLimit}}
		if wait := askedWait(&http.Response{StatusCode: 429, Header: headers}); wait != 0 && wait < time.Second {
			t.Errorf("got %v", wait)
		}
	})
}
