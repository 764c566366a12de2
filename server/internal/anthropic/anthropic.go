// Package anthropic is Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"net/http"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
	"github.com/wick/wick/server/internal/generate"
)

type object = api.Object

var dialect = api.Dialect{
	Harmless: []string{"metadata", "service_tier", "speed", "inference_geo", "cache_control", "diagnostics"},
	// Hints for caches and streams, and what a response had on a block that comes back with the conversation.
	HarmlessWithin: []string{
		"cache_control", "eager_input_streaming", "defer_loading", "citations", "signature", "caller", "parsed_output",
	},
}

type service struct{ *generate.Service }

// New returns the protocol. Its list of models has the path of OpenAI's, and is for the clients that name a version.
func New(server *generate.Service) *api.Protocol {
	const version = "Anthropic-Version"
	s := service{server}
	return &api.Protocol{
		Key:       func(r *http.Request) string { return cmp.Or(r.Header.Get("X-Api-Key"), api.BearerToken(r)) },
		KeyHeader: "x-api-key: KEY", Fail: fail,
		Routes: []api.Route{
			{Method: "POST", Path: "/v1/messages", Handle: s.message},
			{Method: "POST", Path: "/v1/messages/count_tokens", Handle: s.countTokens},
			{Method: "GET", Path: "/v1/models", Header: version, Handle: s.listModels},
			{Method: "GET", Path: "/v1/models/{name...}", Header: version, Handle: s.showModel},
		},
	}
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusServiceUnavailable:    "overloaded_error",
	http.StatusGatewayTimeout:        "timeout_error",
}

func fail(out *api.Response, e *api.Error) error {
	kind := "invalid_request_error"
	if e.Status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	body := object{"type": "error", "error": object{"type": cmp.Or(errorTypes[e.Status], kind), "message": e.Message}}
	if out.Streaming() {
		return out.NamedEvent("error", body)
	}
	return out.JSONWithStatus(e.Status, body)
}

func (s service) countTokens(out *api.Response, r *http.Request) error {
	var request messageRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	count, err := s.Count(r.Context(), out, &request.request)
	if err != nil {
		return err
	}
	return out.JSON(object{"input_tokens": count})
}

func (s service) listModels(out *api.Response, r *http.Request) error {
	models, page := []object{}, object{"has_more": false, "first_id": nil, "last_id": nil}
	for _, m := range s.Models.Models(r.Context()) {
		if m.Task == catalog.Generate {
			models = append(models, describeModel(m))
			page["first_id"], page["last_id"] = models[0]["id"], m.Name
		}
	}
	page["data"] = models
	return out.JSON(page)
}

func (s service) showModel(out *api.Response, r *http.Request) error {
	m, err := s.Models.Find(r.PathValue("name"))
	if err != nil {
		return err
	}
	return out.JSON(describeModel(m))
}

func describeModel(m catalog.Info) object {
	return object{
		"type": "model", "id": m.Name, "display_name": m.Name, "created_at": m.Modified.UTC(),
		"max_input_tokens": m.ContextLength, "max_tokens": m.ContextLength,
	}
}
