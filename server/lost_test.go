package server_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
)

func TestSimulatedDeviceLostFailsTheProbes(t *testing.T) {
	// The kernel writes to address 0 from a text's twenty-first token on, so the model loads and warms up.
	cudasim.InstallBroken(t, "norm", `(%r\d+), %ctaid.x;`,
		"$0 { .reg .pred late; setp.ge.u32 late, $1, 20; @late st.global.u32 [0], 0; }")
	gpu, err := device.CUDA(0)
	if err != nil {
		t.Fatal(err)
	}
	embedder, err := pipeline.OpenEmbedder(t.Context(), "../weights/tiny-bert", pipeline.Device(gpu))
	if err != nil {
		t.Fatal(err)
	}
	s := server.New(server.Config{Log: slog.New(slog.DiscardHandler)})
	if err := s.Ready(server.Model{Name: "m", Task: embedder}); err != nil {
		t.Fatal(err)
	}
	check := func(text string, want int) {
		t.Helper()
		for _, r := range []*http.Request{
			httptest.NewRequest(http.MethodPost, "/v1/embeddings", strings.NewReader(`{"input": "`+text+`"}`)),
			httptest.NewRequest(http.MethodGet, "/healthz", nil), httptest.NewRequest(http.MethodGet, "/readyz", nil),
		} {
			w := httptest.NewRecorder()
			if s.ServeHTTP(w, r); w.Code != want {
				t.Errorf("%s with %q: got %d %s, want %d", r.URL.Path, text, w.Code, w.Body, want)
			}
		}
	}
	check("a", http.StatusOK)
	check(strings.Repeat("a ", 30), http.StatusServiceUnavailable)
	check("a", http.StatusServiceUnavailable)
	if err := embedder.Close(); err != nil {
		t.Error(err)
	}
	if err := gpu.Close(); err != nil {
		t.Error(err)
	}
}
