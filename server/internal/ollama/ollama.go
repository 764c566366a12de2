// Package ollama is the part of Ollama's API that runs and describes models.
package ollama

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type object = api.Object

// version is that of the API which these routes follow. Clients choose their features by it.
const version = "0.40.4"

var dialect = api.Dialect{
	// A prompt that does not fit is always an error here, so nothing is cut or shifted.
	Harmless: []string{"truncate", "shift", "verbose"},
	// How Ollama lays a model out in memory, and the settings of samplers that a request cannot turn on.
	HarmlessWithin: []string{
		"num_ctx", "num_keep", "num_batch", "num_gpu", "main_gpu", "num_thread", "numa", "low_vram", "f16_kv",
		"use_mmap", "use_mlock", "logits_all", "vocab_only", "embedding_only", "draft_num_predict",
		"mirostat_eta", "mirostat_tau",
	},
}

type service struct{ *generate.Service }

// New returns the protocol.
func New(server *generate.Service) *api.Protocol {
	s := service{server}
	return &api.Protocol{
		Key: api.BearerToken, KeyHeader: "Authorization: Bearer KEY", Fail: fail,
		Routes: []api.Route{
			{Method: "POST", Path: "/api/chat", Handle: s.chat},
			{Method: "POST", Path: "/api/generate", Handle: s.generate},
			{Method: "POST", Path: "/api/embed", Handle: s.embed},
			{Method: "POST", Path: "/api/embeddings", Handle: s.embedOne},
			{Method: "GET", Path: "/api/tags", Handle: s.tags},
			{Method: "POST", Path: "/api/show", Handle: s.show},
			{Method: "GET", Path: "/api/ps", Handle: s.loaded},
			{Method: "GET", Path: "/api/version", Handle: sendVersion},
			{Method: "POST", Path: "/api/pull", Handle: refuse("run 'infer pull' on the server's machine")},
			{Method: "DELETE", Path: "/api/delete", Handle: refuse("run 'infer rm' on the server's machine")},
			{Method: "POST", Path: "/api/create", Handle: refuse("describe the model in the server's --config file")},
			{Method: "POST", Path: "/api/copy", Handle: refuse("add an alias to the server's --config file")},
			{Method: "POST", Path: "/api/push", Handle: refuse("upload the model to the Hugging Face hub")},
		},
	}
}

func fail(out *api.Response, e *api.Error) error {
	if out.Streaming() {
		return out.Line(object{"error": e.Message})
	}
	return out.JSONWithStatus(e.Status, object{"error": e.Message})
}

func sendVersion(out *api.Response, _ *http.Request) error {
	return out.JSON(object{"version": version, "server": "wick"})
}

func refuse(wayOut string) api.Handler {
	return func(*api.Response, *http.Request) error {
		return api.Failure(http.StatusForbidden, "unsupported_route", "a request cannot change the models; %s", wayOut)
	}
}

// keepAlive is a duration such as "5m", or a number of seconds. One that is negative has no end.
type keepAlive struct{ duration *time.Duration }

func (k *keepAlive) UnmarshalJSON(data []byte) error {
	const forever = 1e9 // seconds, well within a Duration
	var text string
	var seconds float64
	if api.IsEmpty(data) {
		return nil
	}
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	if json.Unmarshal([]byte(text), &seconds) == nil {
		k.duration = new(time.Duration(max(-1, min(seconds, forever)) * float64(time.Second)))
		return nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return api.BadParam("keep_alive", `must be a number of seconds or a duration such as "5m", not %.40s`, data)
	}
	k.duration = &duration
	return nil
}
