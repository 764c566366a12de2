// Package catalog holds the models that a server's protocols share, with their queues and metrics.
package catalog

import (
	"cmp"
	"context"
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
	models      []*Entry
}

// New returns an empty catalog, whose models will each take that many requests at once, running or waiting.
func New(maxRequests int, log *slog.Logger, registry prometheus.Registerer) *Catalog {
	return &Catalog{maxRequests: maxRequests, log: log, metrics: newMetrics(registry)}
}

// An Entry is a task that is served under a name.
type Entry struct {
	Info

	task     pipeline.Task
	route    string // the main one that it serves
	requests atomic.Int64
	damaged  atomic.Bool // at the latest check of its files
}

// NewEntry returns an entry, if there is a route for its task.
func NewEntry(name string, task pipeline.Task) (*Entry, error) {
	m := &Entry{Info: Info{Name: name, Modified: time.Now(), Digest: digest(name), Loaded: true}, task: task}
	switch task := task.(type) {
	case *pipeline.Generator:
		m.Task, m.route, m.ContextLength = "generate", "/v1/chat/completions", task.Info().ContextLength
	case *pipeline.Embedder:
		m.Task, m.route = "embed", "/v1/embeddings"
	case *pipeline.Reranker:
		m.Task, m.route = "rerank", "/v1/rerank"
	case *pipeline.Classifier:
		m.Task, m.route = "classify", "/v1/classify"
	case *pipeline.Transcriber:
		m.Task, m.route = "transcribe", "/v1/audio/transcriptions"
	default:
		return nil, fmt.Errorf("%s cannot be served: there are routes for language, embedding, reranking, "+
			"classifying and speech models", name)
	}
	m.OnGPU = !task.Device().IsCPU()
	return m, nil
}

// Add adds an entry, whose name must be new.
func (c *Catalog) Add(m *Entry) {
	c.models = append(c.models, m)
	c.metrics.watch(m)
	c.log.Info("serving", "model", m.Name, "route", m.route)
}

// Models describes the models, in the order in which they were added.
func (c *Catalog) Models(context.Context) (infos []Info) {
	for _, m := range c.models {
		infos = append(infos, m.Info)
	}
	return infos
}

// Check returns an error while the weights of any model cannot be trusted.
func (c *Catalog) Check() (err error) {
	for _, m := range c.models {
		err = cmp.Or(err, c.checkFiles(m))
	}
	return err
}

// Find describes the named model.
func (c *Catalog) Find(_ context.Context, name string) (Info, error) {
	m, err := c.find(name)
	if err != nil {
		return Info{}, err
	}
	return m.Info, nil
}

// find looks among the entries, and nowhere else: a request's name is never a path or a download.
func (c *Catalog) find(name string) (*Entry, error) {
	var names []string
	for _, m := range c.models {
		if m.Name == name || m.Name+":latest" == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	e := api.Failure(http.StatusNotFound, "model_not_found",
		"there is no model %.100q; this server has %s", name, strings.Join(names, ", "))
	e.Param = "model"
	return nil, e
}

// Unload unloads the named model once it is idle, unless it is one of those that stay loaded.
func (c *Catalog) Unload(_ context.Context, name string) error {
	_, err := c.find(name)
	return err
}

// A Model is one request's hold on a model.
type Model struct {
	Name     string
	LoadTime time.Duration // that the request waited for the model to load

	entry   *Entry
	metrics *metrics
	usage   *Usage
}

// Enter takes a place in the queue of the named model, or of the first that can do the task if there is no name.
// The caller must leave it.
func Enter[Task pipeline.Task](ctx context.Context, c *Catalog, name string) (_ *Model, task Task, _ error) {
	for _, m := range c.models {
		if _, able := m.task.(Task); able {
			name = cmp.Or(name, m.Name)
		}
	}
	m, err := c.find(name)
	if err != nil {
		return nil, task, err
	}
	usage := usageOf(ctx)
	usage.Model = m.Name
	task, able := m.task.(Task)
	if !able {
		return nil, task, api.BadParam("model", "%s is for %s, not this route", m.Name, m.route)
	}
	if err := c.checkFiles(m); err != nil {
		return nil, task, err
	}
	if m.requests.Add(1) > int64(c.maxRequests) {
		m.requests.Add(-1)
		return nil, task, pipeline.ErrBusy
	}
	return &Model{Name: m.Name, entry: m, metrics: c.metrics, usage: usage}, task, nil
}

// KeepAlive sets how long the model stays loaded once it is idle; a negative time has no end. It changes nothing for
// a model that stays loaded anyway.
func (m *Model) KeepAlive(time.Duration) {}

// checkFiles returns an error while a model's weights cannot be trusted, and logs the cause once.
func (c *Catalog) checkFiles(m *Entry) error {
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
func (m *Model) Leave() { m.entry.requests.Add(-1) }
