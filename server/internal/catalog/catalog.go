// Package catalog holds the models that a server's protocols share: their names, queues and stays in memory.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// Limits are the fields of the server's Config that concern models.
type Limits struct {
	MaxRequests  int
	MemoryBudget int64 // or 0 for none
	CacheBudget  int64 // or 0 to choose one for each model
	KeepAlive    time.Duration
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	Limits
	log     *slog.Logger
	metrics *metrics
	lost    atomic.Bool

	describing sync.Mutex    // is held while a model is described, which may take the memory of a tokenizer
	turn       chan struct{} // is held while a model makes room and loads; those that wait for it go in order

	scanning     sync.Mutex
	servesCache  bool
	cacheOptions []pipeline.Option

	mu       sync.Mutex
	added    []*entry
	cached   []*entry      // as of the latest scan, with those that are loaded and have gone since
	resident []*stay       // those that count against the budget
	changed  chan struct{} // closed when a stay next becomes idle or ends
	closed   bool
}

// New returns an empty catalog.
func New(limits Limits, log *slog.Logger, registry prometheus.Registerer) *Catalog {
	c := &Catalog{Limits: limits, log: log, turn: make(chan struct{}, 1), changed: make(chan struct{})}
	c.metrics = newMetrics(c, registry)
	return c
}

// An entry is a model that is served, whether or not it is loaded.
type entry struct {
	Source
	version string // of a cached model: it changes with its files
	// describe reads the model's settings once. Its error says why the model cannot be served.
	describe func() (description, error)
	// lacksFiles says that describe failed for want of a file, or of the hub's word that there is none.
	lacksFiles atomic.Bool

	// These belong to the catalog's lock.
	current  *stay // which takes its requests; or nil
	requests int
	damaged  bool // at the latest check of its files
}

func (e *entry) names() []string { return append([]string{e.Name}, e.Aliases...) }

// checkNames returns an error unless each name can be sent in a request, and stands for one model.
func (c *Catalog) checkNames(names []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range names {
		if name == "" || !utf8.ValidString(name) || slices.Contains(names[:i], name) || named(c.added, name) != nil {
			return fmt.Errorf("a model cannot be served as %q: give each a name of its own, in UTF-8", name)
		}
	}
	return nil
}

// AddTasks adds tasks that stay their caller's, under a name each, and warms them up. It adds all or none.
func (c *Catalog) AddTasks(ctx context.Context, names []string, tasks []pipeline.Task) error {
	if err := c.checkNames(names); err != nil {
		return err
	}
	entries := make([]*entry, len(tasks))
	for i, task := range tasks {
		e := &entry{Source: Source{Name: names[i], Preload: true}}
		d := description{Info: Info{Modified: time.Now(), Digest: digest(e.Name)}}
		if d.addTask(task); d.Task == "" {
			return errUnserved(e.Name)
		}
		if err := warmUp(ctx, task); err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
		if g, ok := task.(*pipeline.Generator); ok {
			_, err := g.PromptIDs(ctx, pipeline.ChatInput([]pipeline.Message{{Role: "user", Content: "Hello"}}))
			d.Chats, d.Sees = err == nil, err == nil && g.CheckVision(ctx) == nil
		}
		e.describe = func() (description, error) { return d, nil }
		e.current = &stay{entry: e, task: task, ready: make(chan struct{})}
		close(e.current.ready)
		entries[i] = e
	}
	for _, e := range entries {
		c.add(e)
	}
	return nil
}

// AddSource adds a model that the catalog opens itself: at once if it is preloaded, and otherwise when it is asked for.
func (c *Catalog) AddSource(ctx context.Context, source Source) error {
	e := c.newEntry(source, description{Info: Info{Modified: time.Now()}})
	if err := c.checkNames(e.names()); err != nil {
		return err
	}
	if !source.Preload {
		d, err := e.describe()
		if err == nil {
			c.mu.Lock()
			_, _, err = c.allot(e, d)
			c.mu.Unlock()
		}
		if err == nil {
			c.add(e)
		}
		return err
	}
	s, err := c.hold(ctx, e)
	if err != nil {
		return err
	}
	defer c.release(s)
	if err := warmUp(ctx, s.task); err != nil {
		c.unload(e)
		return fmt.Errorf("%s: %w", e.Name, err)
	}
	c.add(e)
	return nil
}

func (c *Catalog) add(e *entry) {
	c.mu.Lock()
	c.added = append(c.added, e)
	c.mu.Unlock()
	c.log.Info("serving", "model", e.Name, "route", routes[c.info(e).Task])
}

// entries returns the models that were added, in order, and then those of the latest scan under other names.
func (c *Catalog) entries() []*entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := slices.DeleteFunc(slices.Clone(c.cached), func(e *entry) bool { return named(c.added, e.Name) != nil })
	return slices.Concat(c.added, cached)
}

func named(entries []*entry, name string) *entry {
	for _, e := range entries {
		if e.Name == name || slices.Contains(e.Aliases, name) {
			return e
		}
	}
	return nil
}

// lookUp takes a name as it is or, failing that, as Ollama's users write it.
func lookUp(entries []*entry, name string) *entry {
	plain := strings.TrimSuffix(name, ":latest")
	return cmp.Or(named(entries, name), named(entries, plain), named(entries, strings.TrimPrefix(plain, "hf.co/")))
}

// Has reports whether a model has been added under a name.
func (c *Catalog) Has(name string) bool { return named(c.entries(), name) != nil }

// find looks among the entries, and nowhere else: a request's name is never a path or a download.
func (c *Catalog) find(name string) (*entry, error) {
	e := lookUp(c.entries(), name)
	if e == nil || e.version != "" && !c.isLoaded(e) {
		c.scan()
		e = lookUp(c.entries(), name)
	}
	if e == nil {
		return nil, notFound("there is no model %.100q; this server has %s", name, c.someNames())
	}
	if _, err := e.describe(); err != nil && !e.Preload {
		c.log.Warn("not served", "model", e.Name, "error", err)
		if e.lacksFiles.Load() {
			return nil, notFound("%s is in the cache only in part; run 'infer pull %[1]s' on the server", e.Name)
		}
		return nil, notFound("%s is in the cache but cannot be served; 'infer inspect %[1]s' says why", e.Name)
	}
	return e, nil
}

func notFound(format string, args ...any) error {
	e := api.Failure(http.StatusNotFound, "model_not_found", format, args...)
	e.Param = "model"
	return e
}

func (c *Catalog) someNames() string {
	const most = 20
	var names []string
	for _, e := range c.entries() {
		names = append(names, e.names()...)
	}
	if len(names) > most {
		names = append(names[:most], "and more")
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// Models describes all that can be served, once under each name.
func (c *Catalog) Models(ctx context.Context) (infos []Info) {
	c.scan()
	for _, e := range c.entries() {
		if ctx.Err() != nil {
			break
		}
		if info := c.info(e); info.Task != "" {
			for _, info.Name = range e.names() {
				infos = append(infos, info)
			}
		}
	}
	return infos
}

// Loaded describes the models that are in memory.
func (c *Catalog) Loaded() (infos []Info) {
	for _, e := range c.entries() {
		if c.isLoaded(e) {
			infos = append(infos, c.info(e))
		}
	}
	return infos
}

// Find describes the named model.
func (c *Catalog) Find(name string) (Info, error) {
	e, err := c.find(name)
	if err != nil {
		return Info{}, err
	}
	return c.info(e), nil
}
