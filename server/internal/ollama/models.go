package ollama

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
)

func (s service) tags(out *api.Response, r *http.Request) error {
	models := []object{}
	for _, m := range s.Models.Models(r.Context()) {
		models = append(models, object{
			"name": m.Name, "model": m.Name, "modified_at": m.Modified.UTC(), "size": m.Size, "digest": m.Digest,
			"details": details(m), "capabilities": capabilities(m),
		})
	}
	return out.JSON(object{"models": models})
}

func (s service) loaded(out *api.Response, _ *http.Request) error {
	models := []object{}
	for _, m := range s.Models.Loaded() {
		never := time.Now().AddDate(100, 0, 0) // Ollama's clients show a time so far off as "forever".
		fields := object{
			"name": m.Name, "model": m.Name, "size": m.Memory, "size_vram": 0, "digest": m.Digest,
			"details": details(m), "context_length": m.ContextLength, "expires_at": cmp.Or(m.Expires, never).UTC(),
		}
		if m.OnGPU {
			fields["size_vram"] = m.Memory
		}
		models = append(models, fields)
	}
	return out.JSON(object{"models": models})
}

func (s service) show(out *api.Response, r *http.Request) error {
	var request struct {
		Model   string   `json:"model"`
		Name    string   `json:"name"` // the same, as older programs write it
		Options struct{} `json:"options"`
	}
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	m, err := s.Models.Find(cmp.Or(request.Model, request.Name))
	if err != nil {
		return err
	}
	family := cmp.Or(m.Family, "custom")
	return out.JSON(object{
		"modified_at": m.Modified.UTC(), "details": details(m), "capabilities": capabilities(m), "template": m.Template,
		"model_info": object{
			"general.architecture": family, "general.basename": m.Name, "general.parameter_count": m.Parameters,
			family + ".context_length": m.ContextLength, family + ".embedding_length": m.EmbeddingLength,
		},
	})
}

func details(m catalog.Info) object {
	return object{
		"parent_model": "", "format": m.Format, "family": m.Family, "families": []string{m.Family},
		"parameter_size": describeCount(m.Parameters), "quantization_level": m.Quantization,
		"context_length": m.ContextLength, "embedding_length": m.EmbeddingLength,
	}
}

func describeCount(n int64) string {
	switch count := float64(n); {
	case n >= 1e9:
		return fmt.Sprintf("%.1fB", count/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.2fM", count/1e6)
	case n > 0:
		return fmt.Sprintf("%.0fK", count/1e3)
	}
	return ""
}

// capabilities are Ollama's words where it has them, and otherwise the name of the task.
func capabilities(m catalog.Info) []string {
	switch {
	case m.Task == catalog.Embed:
		return []string{"embedding"}
	case m.Task != catalog.Generate:
		return []string{string(m.Task)}
	case !m.Chats:
		return []string{"completion"}
	}
	all := []string{"completion", "tools"}
	if m.Reasons {
		all = append(all, "thinking")
	}
	if m.Sees {
		all = append(all, "vision")
	}
	return all
}
