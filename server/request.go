package server

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// answer admits, times and logs a request, as all routes have it.
func (s *Server) answer(e endpoint, w http.ResponseWriter, r *http.Request) {
	began, id := time.Now(), requestID(r)
	w.Header().Set("X-Request-Id", id)
	w.Header().Set("Request-Id", id) // where Anthropic's clients look
	ctx, cancel := context.WithTimeout(r.Context(), s.config.Timeout)
	defer cancel()
	ctx, usage := catalog.WithUsage(ctx)
	out := api.NewResponse(w, s.config.ClientTimeout)
	err := s.admit(e, out, r.WithContext(ctx))

	var reply *api.Error
	status, level, details := http.StatusOK, slog.LevelInfo, usage.LogAttrs()
	if err != nil {
		reply = api.Describe(err)
		cause := slog.String("error", reply.Code)
		if status = reply.Status; status == http.StatusInternalServerError {
			level, cause = slog.LevelError, slog.String("error", err.Error())
		}
		if details = append(details, cause); reply.Param != "" {
			details = append(details, slog.String("param", reply.Param))
		}
	}
	out.End(e.Protocol, reply)
	elapsed := time.Since(began)
	s.metrics.observe(e.Path, status, elapsed)
	s.config.Log.LogAttrs(ctx, level, "request", append([]slog.Attr{
		slog.String("request_id", id), slog.String("path", r.URL.Path[:min(len(r.URL.Path), 200)]),
		slog.String("route", e.Path), slog.Int("status", status),
		slog.Duration("elapsed", elapsed.Round(time.Millisecond)),
	}, details...)...)
}

var plainID = regexp.MustCompile(`^[\w.:=/+-]{1,128}$`)

// requestID returns the id that a proxy or the client has given the request, or a new one.
func requestID(r *http.Request) string {
	if id := r.Header.Get("X-Request-Id"); plainID.MatchString(id) {
		return id
	}
	return "req_" + rand.Text()
}

// admit passes an acceptable request to its handler, once the models are ready.
func (s *Server) admit(e endpoint, out *api.Response, r *http.Request) (err error) {
	defer api.RecoverAs(&err)
	if e.refusal != nil {
		return e.refusal
	}
	if !s.accepts(e.Key(r)) {
		out.Header().Set("WWW-Authenticate", "Bearer")
		return api.Failure(http.StatusUnauthorized, "invalid_api_key",
			"the API key is missing or wrong; send it as '%s'", e.KeyHeader)
	}
	if e.Method != "" && r.Method != e.Method && (r.Method != http.MethodHead || e.Method != http.MethodGet) {
		out.Header().Set("Allow", e.Method)
		return api.Failure(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", e.Method)
	}
	if err := s.checkOrigin(r); err != nil {
		return err
	}
	select {
	case <-s.ready:
		return e.Handle(out, r)
	case <-r.Context().Done():
		return r.Context().Err()
	}
}
