package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wick/wick/server/internal/anthropic"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
	"github.com/wick/wick/server/internal/ollama"
	"github.com/wick/wick/server/internal/openai"
	"github.com/wick/wick/server/internal/page"
)

// protocols lists all that the server speaks.
var protocols = []func(*generate.Service) *api.Protocol{openai.New, openai.NewResponses, anthropic.New, ollama.New}

// An endpoint is a route with its protocol.
type endpoint struct {
	*api.Protocol
	api.Route
	refusal error // if not nil, what any request gets, with or without the key
}

// route fills the mux. The routes that are added here by name need no key.
func (s *Server) route(service *generate.Service) {
	s.mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}))
	s.mux.HandleFunc("GET /healthz", s.health)
	s.mux.HandleFunc("GET /readyz", s.readiness)
	page.Mount(s.mux) // Ollama's clients ask at / too, whether the server runs.

	byPath := map[string][]endpoint{}
	for _, newProtocol := range protocols {
		p := newProtocol(service)
		for _, route := range p.Routes {
			s.endpoints = append(s.endpoints, endpoint{Protocol: p, Route: route})
			byPath[route.Path] = append(byPath[route.Path], endpoint{Protocol: p, Route: route})
		}
	}
	for path, endpoints := range byPath {
		s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			marked := slices.IndexFunc(endpoints, func(e endpoint) bool { return r.Header.Get(e.Header) != "" })
			s.answer(endpoints[max(marked, 0)], w, r)
		})
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		nearest := s.nearest(r.URL.Path)
		s.answer(nearest.refusing(api.Failure(http.StatusNotFound, "unknown_url",
			"there is no route %.100s; the nearest is %s %s", r.URL.Path, nearest.Method, nearest.Path)), w, r)
	})
}

// refusing returns an endpoint that answers with an error, in the protocol of this one.
func (e endpoint) refusing(err error) endpoint {
	return endpoint{e.Protocol, api.Route{Path: "/"}, err}
}

// nearest returns the endpoint that a path was most likely meant for. But for a slip of one letter, most mistakes are
// in a client's base URL, so the route whose end the path has comes before the one that takes the fewest edits.
func (s *Server) nearest(path string) endpoint {
	const longest = 100
	path = strings.ToLower(strings.TrimRight(path[max(0, len(path)-longest):], "/"))
	cost := func(e endpoint) int {
		edits := editDistance(path, e.Path)
		_, end, _ := strings.Cut(e.Path[1:], "/")
		switch {
		case edits <= 1:
			return edits - longest*longest
		case end != "" && strings.HasSuffix(path, "/"+end):
			return edits - longest*len(end)
		}
		return edits
	}
	return slices.MinFunc(s.endpoints, func(a, b endpoint) int { return cost(a) - cost(b) })
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
