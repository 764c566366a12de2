package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/catalog"
)

// Model is a task, and the name to serve it under. The task stays yours to use, and to close.
type Model struct {
	Name string
	Task pipeline.Task // a generator, embedder, reranker, classifier or transcriber
}

// Ready adds the models, whose names must differ, runs each once to read its weights, and opens the server for
// requests. It can succeed only once.
func (s *Server) Ready(models ...Model) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.isReady() {
		return errors.New("the server already has its models")
	}
	names, tasks := make([]string, len(models)), make([]pipeline.Task, len(models))
	for i, m := range models {
		names[i], tasks[i] = m.Name, m.Task
	}
	if err := s.catalog.AddTasks(context.Background(), names, tasks); err != nil {
		return err
	}
	close(s.ready)
	return nil
}

// A Source is a model that the server opens and closes itself.
type Source struct {
	Name    string   // that requests give
	Aliases []string // its other names
	Model   string   // a hub name, folder or file; by default, the Name

	// Quant, LoRA and ChatTemplate are as the options of package pipeline take them. Draft names a smaller model.
	Quant, LoRA, ChatTemplate, Draft string
	// Projector is the mmproj file of a GGUF model, if it is not the one beside it.
	Projector string

	// Preload loads the model at once, downloading what it needs, and keeps it. Otherwise it is loaded when it is asked
	// for, from the files that are there.
	Preload bool
	Options []pipeline.Option // any others, for the model and its draft
}

// Add serves a model from a source. The error says why it cannot be served, as far as that shows without loading it.
func (s *Server) Add(ctx context.Context, source Source) error {
	s.starting.Lock()
	defer s.starting.Unlock()
	source.Model = cmp.Or(source.Model, source.Name)
	return s.catalog.AddSource(ctx, catalog.Source(source))
}

// AddCache serves each model that the hub's cache holds, now or later, under the name that infer list gives it.
// It is opened with the options when it is asked for. Give them a [pipeline.Device], so that the models share it.
func (s *Server) AddCache(opts ...pipeline.Option) { s.catalog.AddCache(opts) }

// Close closes the models that the server has opened, which ends their requests.
func (s *Server) Close() error { return s.catalog.Close() }
