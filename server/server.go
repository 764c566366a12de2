// Package server serves the tasks of package pipeline over HTTP, in the APIs that the clients of OpenAI, Anthropic and
// Ollama speak. It is what infer serve runs, as an [http.Handler] for programs of your own.
package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
	"github.com/wick/wick/server/internal/generate"
)

// Config holds a server's settings. A limit that is not positive has its default, which is that of infer serve,
// unless its comment says otherwise.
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

	// These concern the models that the server opens itself.
	MemoryBudget int64         // bytes for them all, with their KV caches; 0 for no limit
	CacheBudget  int64         // bytes for the KV caches of each; 0 to go by the MemoryBudget
	KeepAlive    time.Duration // for which an idle one stays loaded; if negative, until its room is needed

	KeepThoughts bool // leaves a model's thoughts in the text of its answers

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
	c.MemoryBudget, c.CacheBudget = max(c.MemoryBudget, 0), max(c.CacheBudget, 0)
	c.KeepAlive = cmp.Or(c.KeepAlive, defaults.KeepAlive)
	c.Log = cmp.Or(c.Log, slog.Default())
	return c
}

// Server serves the models that it is given. Until [Server.Ready], requests wait.
type Server struct {
	config Config
	mux    *http.ServeMux
	*lists
	metrics *metrics
	bodies  *api.Bodies
	catalog *catalog.Catalog

	starting sync.Mutex // is held while models are added
	ready    chan struct{}
	draining atomic.Bool
}

// lists lie behind a pointer so that a Server stays comparable.
type lists struct {
	origins, hosts []string // patterns
	endpoints      []endpoint
}

// New returns a server that has no models yet, so that it can answer probes while they load.
func New(config Config) *Server {
	config = config.withDefaults()
	s := &Server{config: config, lists: new(lists), mux: http.NewServeMux(), metrics: newMetrics(), ready: make(chan struct{})}
	s.bodies = api.NewBodies(config.MaxBody, config.MaxUpload, config.BodyBudget)
	s.catalog = catalog.New(catalog.Limits{
		MaxRequests: config.MaxRequests, MemoryBudget: config.MemoryBudget, CacheBudget: config.CacheBudget,
		KeepAlive: config.KeepAlive,
	}, config.Log, s.metrics.registry)
	s.route(&generate.Service{Models: s.catalog, Bodies: s.bodies, KeepThoughts: config.KeepThoughts})
	return s
}

// ServeHTTP answers all the routes. To mount them under another path, use [http.StripPrefix]. The server's own timeouts
// replace those of the [http.Server] for reading a body and for writing.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.checkHost(r); err != nil {
		s.answer(s.nearest(r.URL.Path).refusing(err), w, r)
	} else if !s.share(w, r) {
		s.mux.ServeHTTP(w, r)
	}
}

func (s *Server) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if s.catalog.Lost() {
		http.Error(w, "the GPU is lost; restart the server", http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "ok")
	}
}

func (s *Server) readiness(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.catalog.Lost():
		s.health(w, r)
	case !s.isReady():
		http.Error(w, "loading", http.StatusServiceUnavailable)
	case s.draining.Load():
		http.Error(w, "draining", http.StatusServiceUnavailable)
	case s.catalog.Check() != nil:
		http.Error(w, "a model's file is damaged; the server's log says which", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}
