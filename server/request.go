package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// mount adds a protocol's routes, with all that routes have in common.
func (s *Server) mount(p *api.Protocol) {
	for _, route := range p.Routes {
		s.mux.HandleFunc(route.Path, func(w http.ResponseWriter, r *http.Request) { s.answer(p, route, w, r) })
	}
}

func (s *Server) answer(p *api.Protocol, route api.Route, w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
	defer cancel()
	ctx, usage := catalog.WithUsage(ctx)
	out := api.NewResponse(w, s.config.ClientTimeout)
	err := s.admit(p, route, out, r.WithContext(ctx))

	var reply *api.Error
	status, level, details := http.StatusOK, slog.LevelInfo, []any{}
	if err != nil {
		reply = api.Describe(err)
		status, details = reply.Status, []any{"error", reply.Code}
		if status == http.StatusInternalServerError {
			level, details = slog.LevelError, []any{"error", err}
		}
	}
	out.End(p, reply)
	elapsed := time.Since(began)
	s.metrics.observe(route.Path, status, elapsed)
	line := []any{"route", route.Path, "status", status, "elapsed", elapsed.Round(time.Millisecond)}
	if usage.Model != "" {
		line = append(line, "model", usage.Model)
	}
	s.config.Log.Log(ctx, level, "request", append(line, details...)...)
}

// admit passes an acceptable request to its handler, once the models are ready.
func (s *Server) admit(p *api.Protocol, route api.Route, out *api.Response, r *http.Request) (err error) {
	defer recoverAs(&err)
	if !s.accepts(p.Key(r)) {
		out.Header().Set("WWW-Authenticate", "Bearer")
		return api.Failure(http.StatusUnauthorized, "invalid_api_key",
			"the API key is missing or wrong; send it as '%s'", p.KeyHeader)
	}
	if route.Method != "" && r.Method != route.Method {
		out.Header().Set("Allow", route.Method)
		return api.Failure(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", route.Method)
	}
	// Otherwise any web page could put a server on its visitor's own machine to work.
	if s.config.APIKey == "" && new(http.CrossOriginProtection).Check(r) != nil {
		return api.Failure(http.StatusForbidden, "cross_origin",
			"requests from web pages on other origins need the server to have an API key")
	}
	select {
	case <-s.ready:
		return route.Handle(out, r)
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

func (s *Server) accepts(key string) bool {
	got, want := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(s.config.APIKey))
	return s.config.APIKey == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// recoverAs, when deferred, keeps a bug to the request that met it.
func recoverAs(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
	}
}
