// Package server is an HTTP API over package pipeline that OpenAI's clients can use.
package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Config holds a server's limits, all of which must be positive, except DrainDelay.
type Config struct {
	APIKey string // if not empty, the bearer token that routes under /v1 require

	MaxBody     int64 // bytes in a JSON request
	MaxUpload   int64 // bytes in a request with a sound file
	BodyBudget  int64 // bytes in all requests: half for those that are arriving, and half for those that have
	MaxRequests int   // for one model, running or waiting

	Timeout       time.Duration // for a whole request
	ClientTimeout time.Duration // for a client to send its request, and to take each part of the response
	DrainDelay    time.Duration // for which a stopping server still takes requests
	DrainTimeout  time.Duration // for which it then waits for them to finish

	Log *slog.Logger
}

// Server serves the models that [Server.Ready] gives it. Until then, requests wait.
type Server struct {
	config   Config
	mux      *http.ServeMux
	metrics  *metrics
	models   []*model
	ready    chan struct{}
	draining atomic.Bool

	// Two budgets, so that a request that holds bytes never waits for more from the same.
	arriving, arrived *budget
}

// New returns a server that has no models yet.
func New(config Config) *Server {
	s := &Server{config: config, mux: http.NewServeMux(), metrics: newMetrics(), ready: make(chan struct{})}
	s.arriving, s.arrived = newBudget(config.BodyBudget/2), newBudget(config.BodyBudget/2)
	s.route("POST", "/v1/chat/completions", s.chat)
	s.route("POST", "/v1/completions", s.completions)
	s.route("POST", "/v1/embeddings", s.embeddings)
	s.route("POST", "/v1/rerank", s.rerank)
	s.route("POST", "/v1/audio/transcriptions", s.transcriptions)
	s.route("GET", "/v1/models", s.listModels)
	s.route("GET", "/v1/models/{name...}", s.showModel)
	s.route("", "/", func(_ *response, r *http.Request) error {
		return failure(http.StatusNotFound, "unknown_url", "there is no route %.100s; the API is under /v1", r.URL.Path)
	})
	s.mux.Handle("GET /metrics", s.metrics.handler())
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.mux.HandleFunc("GET /readyz", s.readiness)
	return s
}

func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-s.ready:
		if s.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		for _, m := range s.models {
			if err := s.checkFiles(m); err != nil {
				http.Error(w, "a model's file is damaged; the server's log says which", http.StatusServiceUnavailable)
				return
			}
		}
		fmt.Fprintln(w, "ready")
	default:
		http.Error(w, "loading", http.StatusServiceUnavailable)
	}
}

// A handler answers a request, or returns an error to be answered with.
type handler func(*response, *http.Request) error

// route adds a handler, with all that routes have in common. An empty method stands for any.
func (s *Server) route(method, path string, handle handler) {
	s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
		defer cancel()
		out := &response{writer: w, patience: s.config.ClientTimeout}
		err := s.admit(method, out, r.WithContext(ctx), handle)
		if out.release != nil {
			out.release()
		}

		status, level, details := http.StatusOK, slog.LevelInfo, []any{}
		if err != nil {
			reply := describe(err)
			status, details = reply.status, []any{"error", reply.Code}
			if status == http.StatusInternalServerError {
				level, details = slog.LevelError, []any{"error", err}
			}
			out.fail(reply)
		}
		elapsed := time.Since(began)
		s.metrics.requests.WithLabelValues(path, strconv.Itoa(status)).Inc()
		s.metrics.duration.WithLabelValues(path).Observe(elapsed.Seconds())
		s.config.Log.Log(ctx, level, "request", append([]any{"route", path, "status", status, "elapsed", elapsed.Round(time.Millisecond)}, details...)...)
	})
}

// admit passes an acceptable request to its handler, once the models are ready.
func (s *Server) admit(method string, out *response, r *http.Request, handle handler) (err error) {
	defer recoverAs(&err)
	if !s.authorized(r) {
		out.writer.Header().Set("WWW-Authenticate", "Bearer")
		return failure(http.StatusUnauthorized, "invalid_api_key", "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'")
	}
	if method != "" && r.Method != method {
		out.writer.Header().Set("Allow", method)
		return failure(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", method)
	}
	// Otherwise any web page could put a server on its visitor's own machine to work.
	if s.config.APIKey == "" && new(http.CrossOriginProtection).Check(r) != nil {
		return failure(http.StatusForbidden, "cross_origin", "requests from web pages on other origins need the server to have an API key")
	}
	select {
	case <-s.ready:
		return handle(out, r)
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

func (s *Server) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.config.APIKey))
	return s.config.APIKey == "" || strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// recoverAs, when deferred, keeps a bug to the request that met it.
func recoverAs(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
	}
}
