// Package openai is OpenAI's HTTP API, with the routes that other servers add to it: for reranking, classifying,
// tagging, answering and tokenising.
package openai

import (
	"net/http"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type object = api.Object

var dialect = api.Dialect{
	Harmless: []string{
		"metadata", "prediction", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
		"safety_identifier", "service_tier", "store", "user", "client_metadata", "priority", "cache_prompt",
	},
	// Hints for caches and streams, and what clients and other servers note on a message, which comes back with the
	// conversation.
	HarmlessWithin: []string{
		"cache_control", "prompt_cache_breakpoint", "include_obfuscation", "continuous_usage_stats",
		"id", "index", "metadata", "status", "timestamp", "created_at", "finish_reason", "logprobs",
		"annotations", "citations", "parsed", "parsed_arguments", "phase", "encrypted_content",
		"provider_specific_fields", "extra_content", "reasoning_details", "thinking_blocks",
	},
}

type service struct{ *generate.Service }

// New returns the protocol, but for the Responses API.
func New(server *generate.Service) *api.Protocol {
	s := service{server}
	return protocol(fail, []api.Route{
		{Method: "POST", Path: "/v1/chat/completions", Handle: s.chat},
		{Method: "POST", Path: "/v1/completions", Handle: s.completions},
		{Method: "POST", Path: "/v1/embeddings", Handle: s.embeddings},
		{Method: "POST", Path: "/v1/rerank", Handle: s.rerank},
		{Method: "POST", Path: "/v2/rerank", Handle: s.rerank},
		{Method: "POST", Path: "/v1/classify", Handle: s.classify},
		{Method: "POST", Path: "/v1/tag", Handle: s.tag},
		{Method: "POST", Path: "/v1/answer", Handle: s.answer},
		{Method: "POST", Path: "/v1/audio/transcriptions", Handle: s.transcriptions},
		{Method: "POST", Path: "/v1/audio/translations", Handle: s.translations},
		{Method: "POST", Path: "/tokenize", Handle: s.tokenize},
		{Method: "POST", Path: "/detokenize", Handle: s.detokenize},
		{Method: "GET", Path: "/v1/models", Handle: s.listModels},
		{Method: "GET", Path: "/v1/models/{name...}", Handle: s.showModel},
	})
}

// NewResponses returns the Responses API, whose streams fail in a way of their own.
func NewResponses(server *generate.Service) *api.Protocol {
	s := &responder{Service: server}
	return protocol(failResponse, []api.Route{
		{Method: "POST", Path: "/v1/responses", Handle: s.respond},
		{Method: "POST", Path: "/v1/responses/input_tokens", Handle: s.countInput},
	})
}

func protocol(fail func(*api.Response, *api.Error) error, routes []api.Route) *api.Protocol {
	return &api.Protocol{Key: api.BearerToken, KeyHeader: "Authorization: Bearer KEY", Fail: fail, Routes: routes}
}

func fail(out *api.Response, e *api.Error) error {
	if out.Streaming() {
		return out.Event(object{"error": describeError(e)})
	}
	return out.JSONWithStatus(e.Status, object{"error": describeError(e)})
}

func describeError(e *api.Error) object {
	fields := object{"message": e.Message, "type": "invalid_request_error", "param": nil, "code": e.Code}
	if e.Param != "" {
		fields["param"] = e.Param
	}
	if e.Status == http.StatusTooManyRequests {
		fields["type"] = "rate_limit_error"
	} else if e.Status >= http.StatusInternalServerError {
		fields["type"] = "server_error"
	}
	return fields
}
