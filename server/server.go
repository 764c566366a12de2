// Package server serves the tasks of package pipeline over HTTP, in the API that OpenAI's clients speak. It is what
// infer serve runs, as an [http.Handler] for programs of your own.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// Config holds a server's settings. A limit that is not positive has its default, which is that of infer serve.
type Config struct {
	APIKey string // if not empty, the key that all routes but the probes and metrics require

	MaxBody     int64 // bytes in a JSON request
	MaxUpload   int64 // bytes in a request with a sound file
	BodyBudget  int64 // bytes in all requests: half for those that are arriving, and half for those that have
	MaxRequests int   // for one model, running or waiting

	Timeout       time.Duration // for a whole request
	ClientTimeout time.Duration // for a client to send its request, and to take each part of the response
	DrainDelay    time.Duration // for which [Server.Serve] still takes requests once it is stopping
	DrainTimeout  time.Duration // for which it then waits for them to finish

	Log *slog.Logger // gets a line for each request; nil for [slog.Default]
}

func (c Config) withDefaults() Config {
	c.MaxBody = cmp.Or(max(c.MaxBody, 0), defaults.MaxBody)
	c.MaxUpload = cmp.Or(max(c.MaxUpload, 0), defaults.MaxUpload)
	c.BodyBudget = cmp.Or(max(c.BodyBudget, 0), defaults.BodyBudget)
	c.MaxRequests = cmp.Or(max(c.MaxRequests, 0), defaults.MaxBatch+defaults.ServerQueue)
	c.Timeout = cmp.Or(max(c.Timeout, 0), defaults.Timeout)
	c.ClientTimeout = cmp.Or(max(c.ClientTimeout, 0), defaults.ClientTimeout)
	c.DrainTimeout = cmp.Or(max(c.DrainTimeout, 0), defaults.DrainTimeout)
	c.Log = cmp.Or(c.Log, slog.Default())
	return c
}

// Server serves the models that [Server.Ready] gives it. Until then, requests wait.
type Server struct {
	config    Config
	mux       *http.ServeMux
	metrics   *metrics
	bodies    *api.Bodies
	catalog   *catalog.Catalog
	hasModels atomic.Bool
	ready     chan struct{}
	draining  atomic.Bool
}

// New returns a server that has no models yet, so that it can answer probes while they load.
func New(config Config) *Server {
	config = config.withDefaults()
	s := &Server{config: config, mux: http.NewServeMux(), metrics: newMetrics(), ready: make(chan struct{})}
	s.bodies = api.NewBodies(config.MaxBody, config.MaxUpload, config.BodyBudget)
	s.catalog = catalog.New(config.MaxRequests, config.Log, s.metrics.registry)
	for _, p := range s.protocols() {
		s.mount(p)
	}
	s.mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.mux.HandleFunc("GET /readyz", s.readiness)
	return s
}

// Model is a task, and the name to serve it under. The task stays yours to use, and to close.
type Model struct {
	Name string
	Task pipeline.Task // a generator, embedder, reranker, classifier or transcriber
}

// Ready gives the server its models, whose names must differ, and opens it for requests. It can succeed only once.
func (s *Server) Ready(models ...Model) (err error) {
	served := make([]*catalog.Entry, len(models))
	for i, m := range models {
		isTaken := slices.ContainsFunc(models[:i], func(other Model) bool { return other.Name == m.Name })
		if isTaken || m.Name == "" || !utf8.ValidString(m.Name) {
			return fmt.Errorf("a model cannot be served as %q: give each a name of its own, in UTF-8", m.Name)
		}
		if served[i], err = catalog.NewEntry(m.Name, m.Task); err != nil {
			return err
		}
	}
	if s.hasModels.Swap(true) {
		return errors.New("the server already has its models")
	}
	for _, m := range served {
		s.catalog.Add(m)
	}
	close(s.ready)
	return nil
}

// ServeHTTP answers the routes under /v1, /healthz, /readyz and /metrics. To mount them under another path, use
// [http.StripPrefix]. The server's own timeouts replace those of the [http.Server] for reading a body and for writing.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-s.ready:
	default:
		http.Error(w, "loading", http.StatusServiceUnavailable)
		return
	}
	switch {
	case s.draining.Load():
		http.Error(w, "draining", http.StatusServiceUnavailable)
	case s.catalog.Check() != nil:
		http.Error(w, "a model's file is damaged; the server's log says which", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}
