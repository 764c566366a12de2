package catalog

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// A Model is one request's hold on a model, which stays loaded meanwhile.
type Model struct {
	Name     string
	LoadTime time.Duration // that the request waited for the model to load

	catalog *Catalog
	stay    *stay
	usage   *Usage
}

// Enter takes a place in the queue of the named model, or of the first that can do the task if there is no name, and
// waits until it is loaded. The caller must leave it.
func Enter[T pipeline.Task](ctx context.Context, c *Catalog, name string) (_ *Model, task T, _ error) {
	e, err := c.choose(name, func(kind Task) bool { _, able := prototypes[kind].(T); return able })
	if e != nil {
		usageOf(ctx).Model = e.Name
	}
	if err != nil {
		return nil, task, err
	}
	m, err := c.enter(ctx, e)
	if err != nil {
		return nil, task, err
	}
	task, able := m.stay.task.(T)
	if !able { // Its files have been replaced since they were described.
		m.Leave()
		return nil, task, errDamaged(e)
	}
	return m, task, nil
}

func (c *Catalog) choose(name string, suits func(Task) bool) (*entry, error) {
	c.mu.Lock()
	closed := c.closed
	c.mu.Unlock()
	if closed {
		return nil, pipeline.ErrClosed
	}
	if name == "" {
		c.scan()
		for _, e := range c.entries() {
			if suits(c.info(e).Task) {
				return e, nil
			}
		}
		return nil, notFound("no model suits this route; this server has %s", c.someNames())
	}
	e, err := c.find(name)
	if err != nil {
		return nil, err
	}
	if kind := c.info(e).Task; !suits(kind) {
		return e, api.BadParam("model", "%s is for %s, not this route", e.Name, routes[kind])
	}
	return e, nil
}

func (c *Catalog) enter(ctx context.Context, e *entry) (*Model, error) {
	if err := c.checkFiles(e); err != nil && e.Preload {
		return nil, err
	}
	began := time.Now()
	s, err := c.hold(ctx, e)
	if failure, ok := errors.AsType[*loadError](err); ok {
		c.log.Error("not loaded", "model", e.Name, "error", failure.error)
		c.noteLoss(failure.error)
		err = api.Failure(http.StatusInternalServerError, "model_not_loaded",
			"%s could not be loaded; the server's log says why", e.Name)
	}
	if err != nil {
		return nil, err
	}
	return &Model{Name: e.Name, LoadTime: time.Since(began), catalog: c, stay: s, usage: usageOf(ctx)}, nil
}

// KeepAlive sets, unless it is nil, how long the model stays loaded once it is idle; a negative time has no end. It
// changes nothing for a model that is preloaded.
func (m *Model) KeepAlive(d *time.Duration) {
	if d == nil {
		return
	}
	m.catalog.mu.Lock()
	defer m.catalog.mu.Unlock()
	m.stay.keepAlive = *d
}

// Leave gives back the place that Enter took.
func (m *Model) Leave() {
	m.catalog.noteLoss(m.stay.task.Device().Err())
	m.catalog.release(m.stay)
}

func (c *Catalog) noteLoss(err error) {
	if errors.Is(err, device.ErrLost) && !c.lost.Swap(true) {
		c.log.Error("not healthy", "error", err)
	}
}

// Lost reports whether a request has ever found a model's device lost.
func (c *Catalog) Lost() bool { return c.lost.Load() }

// Load has the named model loaded and warm, and keeps it alive as [Model.KeepAlive] does.
func (c *Catalog) Load(ctx context.Context, name string, keepAlive *time.Duration) error {
	e, err := c.find(name)
	if err != nil {
		return err
	}
	wasLoaded := c.isLoaded(e)
	m, task, err := Enter[pipeline.Task](ctx, c, name)
	if err != nil {
		return err
	}
	defer m.Leave()
	if m.KeepAlive(keepAlive); wasLoaded {
		return nil
	}
	return warmUp(ctx, task)
}

// Unload unloads the named model once it is idle, unless it is preloaded.
func (c *Catalog) Unload(name string) error {
	e, err := c.find(name)
	if err == nil && !e.Preload {
		c.unload(e)
	}
	return err
}

// Check returns an error while the weights of any preloaded model cannot be trusted.
func (c *Catalog) Check() (err error) {
	for _, e := range c.entries() {
		if e.Preload {
			err = cmp.Or(err, c.checkFiles(e))
		}
	}
	return err
}

// checkFiles returns an error while a loaded model's weights cannot be trusted, and logs the cause once. A model that
// is loaded on demand is unloaded, so that its next request reads the files as they are now.
func (c *Catalog) checkFiles(e *entry) error {
	task, s := c.loadedTask(e)
	if task == nil {
		return nil
	}
	err := task.CheckFiles()
	c.mu.Lock()
	defer c.mu.Unlock()
	known := e.damaged
	if e.damaged = err != nil; err == nil || s.retired {
		return nil
	}
	if !known {
		c.log.Error("not ready", "model", e.Name, "error", err)
	}
	if !e.Preload {
		c.retire(s)
	}
	return errDamaged(e)
}

func errDamaged(e *entry) error {
	return api.Failure(http.StatusServiceUnavailable, "model_damaged",
		"a file of %s was cut short or changed while it was served; restore it, and restart the server", e.Name)
}
