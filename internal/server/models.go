package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wick/wick/pipeline"
)

// Model is a task of package pipeline, and the name to serve it under.
type Model struct {
	Name string
	Task pipeline.Task
}

type model struct {
	Model
	route    string // the main one that it serves
	loaded   time.Time
	requests atomic.Int64
	damaged  atomic.Bool // at the latest check of its files
}

// Ready gives the server its models, whose names must differ, and opens it for requests. Call it once.
func (s *Server) Ready(models ...Model) error {
	for _, given := range models {
		m := &model{Model: given, loaded: time.Now()}
		switch m.Task.(type) {
		case *pipeline.Generator:
			m.route = "/v1/chat/completions"
		case *pipeline.Embedder:
			m.route = "/v1/embeddings"
		case *pipeline.Reranker:
			m.route = "/v1/rerank"
		case *pipeline.Transcriber:
			m.route = "/v1/audio/transcriptions"
		default:
			return fmt.Errorf("%s cannot be served: there are routes for language, embedding, reranking and speech models", m.Name)
		}
		s.models = append(s.models, m)
		s.metrics.watch(m)
		s.config.Log.Info("serving", "model", m.Name, "route", m.route)
	}
	close(s.ready)
	return nil
}

// find looks among the models that are loaded, and nowhere else: a request's name is never a path or a download.
func (s *Server) find(name string) (*model, error) {
	var names []string
	for _, m := range s.models {
		if m.Name == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	e := failure(http.StatusNotFound, "model_not_found", "there is no model %.100q; this server has %s", name, strings.Join(names, ", "))
	e.Param = new("model")
	return nil, e
}

// enter takes a place in the queue of the named model, or of the first that can do the task if there is no name.
// The caller must leave it.
func enter[Task pipeline.Task](s *Server, name string) (m *model, task Task, err error) {
	for _, m := range s.models {
		if _, able := m.Task.(Task); able {
			name = cmp.Or(name, m.Name)
		}
	}
	if m, err = s.find(name); err != nil {
		return nil, task, err
	}
	task, able := m.Task.(Task)
	if !able {
		return nil, task, badParam("model", "%s is for %s, not this route", m.Name, m.route)
	}
	if err := s.checkFiles(m); err != nil {
		return nil, task, err
	}
	if m.requests.Add(1) > int64(s.config.MaxRequests) {
		m.leave()
		return nil, task, pipeline.ErrBusy
	}
	return m, task, nil
}

// checkFiles returns an error while a model's weights cannot be trusted, and logs the cause once.
func (s *Server) checkFiles(m *model) error {
	err := m.Task.CheckFiles()
	known := m.damaged.Swap(err != nil)
	if err == nil {
		return nil
	}
	if !known {
		s.config.Log.Error("not ready", "model", m.Name, "error", err)
	}
	return failure(http.StatusServiceUnavailable, "model_damaged",
		"a file of %s was cut short or changed while it was served; restore it, and restart the server", m.Name)
}

func (m *model) leave() { m.requests.Add(-1) }

func (m *model) describe() object {
	return object{"id": m.Name, "object": "model", "created": m.loaded.Unix(), "owned_by": "wick"}
}

func (s *Server) listModels(out *response, _ *http.Request) error {
	list := []object{}
	for _, m := range s.models {
		list = append(list, m.describe())
	}
	return out.json(object{"object": "list", "data": list})
}

func (s *Server) showModel(out *response, r *http.Request) error {
	m, err := s.find(r.PathValue("name"))
	if err != nil {
		return err
	}
	return out.json(m.describe())
}
