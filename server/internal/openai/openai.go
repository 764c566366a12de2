// Package openai is OpenAI's HTTP API, with the route for reranking that other servers add to it.
package openai

import (
	"net/http"
	"strings"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

// object is a JSON object of a response.
type object = map[string]any

var dialect = api.Dialect{
	Harmless: []string{
		"metadata", "prediction", "prompt_cache_key", "prompt_cache_retention", "safety_identifier",
		"service_tier", "store", "user",
	},
	// Hints for caches and streams, and what clients and other servers note on a message, which comes back with the
	// conversation.
	HarmlessWithin: []string{
		"cache_control", "prompt_cache_breakpoint", "include_obfuscation", "continuous_usage_stats",
		"id", "index", "metadata", "status", "timestamp", "created_at", "finish_reason", "logprobs",
		"annotations", "citations", "parsed", "parsed_arguments",
		"provider_specific_fields", "extra_content", "reasoning_details", "thinking_blocks",
	},
}

type service struct {
	models *catalog.Catalog
	bodies *api.Bodies
}

// New returns the protocol, which also answers for the paths that no protocol knows.
func New(models *catalog.Catalog, bodies *api.Bodies) *api.Protocol {
	s := &service{models, bodies}
	return &api.Protocol{
		Key: bearerToken, KeyHeader: "Authorization: Bearer KEY", Fail: fail,
		Routes: []api.Route{
			{Method: "POST", Path: "/v1/chat/completions", Handle: s.chat},
			{Method: "POST", Path: "/v1/completions", Handle: s.completions},
			{Method: "POST", Path: "/v1/embeddings", Handle: s.embeddings},
			{Method: "POST", Path: "/v1/rerank", Handle: s.rerank},
			{Method: "POST", Path: "/v1/audio/transcriptions", Handle: s.transcriptions},
			{Method: "GET", Path: "/v1/models", Handle: s.listModels},
			{Method: "GET", Path: "/v1/models/{name...}", Handle: s.showModel},
			{Path: "/", Handle: unknownRoute},
		},
	}
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

func fail(out *api.Response, e *api.Error) error {
	fields := object{"message": e.Message, "type": "invalid_request_error", "param": nil, "code": e.Code}
	if e.Param != "" {
		fields["param"] = e.Param
	}
	if e.Status == http.StatusTooManyRequests {
		fields["type"] = "rate_limit_error"
	} else if e.Status >= http.StatusInternalServerError {
		fields["type"] = "server_error"
	}
	if out.Streaming() {
		return out.Event(object{"error": fields})
	}
	return out.JSONWithStatus(e.Status, object{"error": fields})
}

func unknownRoute(_ *api.Response, r *http.Request) error {
	return api.Failure(http.StatusNotFound, "unknown_url", "there is no route %.100s; the API is under /v1", r.URL.Path)
}
