// Package catalog holds the models that a server's protocols share, with their queues and metrics.
package catalog

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// A Catalog is safe for concurrent use, once its models have been added.
type Catalog struct {
	maxRequests int
	log         *slog.Logger
	metrics     *metrics
	models      []*Model
}

// New returns an empty catalog, whose models will each take that many requests at once, running or waiting.
func New(maxRequests int, log *slog.Logger, registry prometheus.Registerer) *Catalog {
	return &Catalog{maxRequests: maxRequests, log: log, metrics: newMetrics(registry)}
}

// A Model is a task that is served under a name.
type Model struct {
	Name   string
	Loaded time.Time

	task     pipeline.Task
	route    string // the main one that it serves
	metrics  *metrics
	requests atomic.Int64
	damaged  atomic.Bool // at the latest check of its files
}

// NewModel returns a model, if there is a route for its task.
func NewModel(name string, task pipeline.Task) (*Model, error) {
	m := &Model{Name: name, Loaded: time.Now(), task: task}
	switch task.(type) {
	case *pipeline.Generator:
		m.route = "/v1/chat/completions"
	case *pipeline.Embedder:
		m.route = "/v1/embeddings"
	case *pipeline.Reranker:
		m.route = "/v1/rerank"
	case *pipeline.Transcriber:
		m.route = "/v1/audio/transcriptions"
	default:
		return nil, fmt.Errorf(
			"%s cannot be served: there are routes for language, embedding, reranking and speech models", name)
	}
	return m, nil
}

// Add adds a model, whose name must be new.
func (c *Catalog) Add(m *Model) {
	c.models, m.metrics = append(c.models, m), c.metrics
	c.metrics.watch(m)
	c.log.Info("serving", "model", m.Name, "route", m.route)
}

// Models returns the models, in the order in which they were added.
func (c *Catalog) Models() []*Model { return c.models }

// Check returns an error while the weights of any model cannot be trusted.
func (c *Catalog) Check() (err error) {
	for _, m := range c.models {
		err = cmp.Or(err, c.checkFiles(m))
	}
	return err
}

// Find looks among the models that are loaded, and nowhere else: a request's name is never a path or a download.
func (c *Catalog) Find(name string) (*Model, error) {
	var names []string
	for _, m := range c.models {
		if m.Name == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	e := api.Failure(http.StatusNotFound, "model_not_found",
		"there is no model %.100q; this server has %s", name, strings.Join(names, ", "))
	e.Param = "model"
	return nil, e
}

// Enter takes a place in the queue of the named model, or of the first that can do the task if there is no name.
// The caller must leave it.
func Enter[Task pipeline.Task](c *Catalog, name string) (m *Model, task Task, err error) {
	for _, m := range c.models {
		if _, able := m.task.(Task); able {
			name = cmp.Or(name, m.Name)
		}
	}
	if m, err = c.Find(name); err != nil {
		return nil, task, err
	}
	task, able := m.task.(Task)
	if !able {
		return nil, task, api.BadParam("model", "%s is for %s, not this route", m.Name, m.route)
	}
	if err := c.checkFiles(m); err != nil {
		return nil, task, err
	}
	if m.requests.Add(1) > int64(c.maxRequests) {
		m.Leave()
		return nil, task, pipeline.ErrBusy
	}
	return m, task, nil
}

// checkFiles returns an error while a model's weights cannot be trusted, and logs the cause once.
func (c *Catalog) checkFiles(m *Model) error {
	err := m.task.CheckFiles()
	known := m.damaged.Swap(err != nil)
	if err == nil {
		return nil
	}
	if !known {
		c.log.Error("not ready", "model", m.Name, "error", err)
	}
	return api.Failure(http.StatusServiceUnavailable, "model_damaged",
		"a file of %s was cut short or changed while it was served; restore it, and restart the server", m.Name)
}

// Leave gives back the place that Enter took.
func (m *Model) Leave() { m.requests.Add(-1) }
