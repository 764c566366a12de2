package openai

import (
	"net/http"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

func (s service) listModels(out *api.Response, r *http.Request) error {
	list := []object{}
	for _, m := range s.Models.Models(r.Context()) {
		list = append(list, describeModel(m))
	}
	return out.JSON(object{"object": "list", "data": list})
}

func (s service) showModel(out *api.Response, r *http.Request) error {
	m, err := s.Models.Find(r.PathValue("name"))
	if err != nil {
		return err
	}
	return out.JSON(describeModel(m))
}

func describeModel(m catalog.Info) object {
	capabilities := []string{string(m.Task)}
	if m.Sees {
		capabilities = append(capabilities, "vision")
	}
	return object{
		"id": m.Name, "object": "model", "created": m.Modified.Unix(), "owned_by": "wick",
		"capabilities": capabilities,
	}
}
