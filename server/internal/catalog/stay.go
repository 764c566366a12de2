package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

// A stay is one spell of a model in memory. It waits for its turn, makes room, loads, and takes requests until it is
// retired. It ends when the last of those has left. All its fields belong to the catalog's lock.
type stay struct {
	entry  *entry
	ready  chan struct{} // closed once there is a task, or an error
	cancel func()        // stops the load
	task   pipeline.Task
	close  func() error // nil for a task that is the user's
	err    error
	memory int64

	holders   int // requests that use it, or wait for it
	retired   bool
	lastUsed  time.Time
	keepAlive time.Duration
	expiry    *time.Timer // or nil
}

// A loadError may name the server's files, and so is not for clients.
type loadError struct{ error }

func (e *loadError) Unwrap() error { return e.error }

// hold returns the model's stay once it has loaded, which it may begin. The stay must be released.
func (c *Catalog) hold(ctx context.Context, e *entry) (*stay, error) {
	s, err := c.join(e)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.ready:
		err = s.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		c.release(s)
		return nil, err
	}
	return s, nil
}

func (c *Catalog) join(e *entry) (*stay, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return nil, pipeline.ErrClosed
	case e.requests >= c.MaxRequests:
		return nil, pipeline.ErrBusy
	case e.current == nil:
		ctx, cancel := context.WithCancel(context.Background()) // The load is for all who wait, not for the first.
		e.current = &stay{entry: e, ready: make(chan struct{}), cancel: cancel, keepAlive: c.KeepAlive}
		go c.load(ctx, e.current)
	}
	e.requests++
	e.current.holders++
	return e.current, nil
}

func (c *Catalog) release(s *stay) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.entry.requests--
	s.lastUsed = time.Now()
	if s.holders--; s.holders > 0 {
		return
	}
	switch {
	case s.retired:
		c.end(s)
	case s.task == nil, s.keepAlive == 0 && !s.entry.Preload:
		c.retire(s)
	case !s.entry.Preload:
		c.expireLater(s)
		c.announce()
	}
}

func (c *Catalog) expireLater(s *stay) {
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.keepAlive < 0 {
		return
	}
	idleSince := s.lastUsed
	s.expiry = time.AfterFunc(s.keepAlive, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if s.holders == 0 && s.lastUsed.Equal(idleSince) {
			c.retire(s)
		}
	})
}

// load gives a stay its task, or its error.
func (c *Catalog) load(ctx context.Context, s *stay) {
	var task pipeline.Task
	var closeTask func() error
	err := func() (err error) {
		defer api.RecoverAs(&err)
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		caches, err := c.makeRoom(ctx, s)
		if err != nil {
			return err
		}
		began := time.Now()
		if task, closeTask, err = s.entry.open(ctx, caches); err != nil {
			return &loadError{err}
		}
		c.metrics.loads.WithLabelValues(s.entry.Name).Inc()
		c.log.Info("loaded", "model", s.entry.Name, "elapsed", time.Since(began).Round(time.Millisecond))
		return nil
	}()

	c.mu.Lock()
	defer c.mu.Unlock()
	s.task, s.close, s.err = task, closeTask, err
	close(s.ready)
	if s.cancel(); err != nil {
		c.retire(s)
	}
}

// retire sends the model's further requests to another stay, and ends this one once it is idle.
func (c *Catalog) retire(s *stay) {
	if s.retired {
		return
	}
	if s.retired, s.entry.current = true, nil; s.holders == 0 {
		c.end(s)
	}
}

func (c *Catalog) unload(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.current != nil {
		c.retire(e.current)
	}
}

// end gives back the memory of a stay that is retired and idle.
func (c *Catalog) end(s *stay) {
	if s.cancel(); s.expiry != nil {
		s.expiry.Stop()
	}
	go func() {
		<-s.ready
		c.mu.Lock()
		closeTask := s.close
		s.task, s.close = nil, nil
		c.mu.Unlock()
		if closeTask != nil {
			if err := closeTask(); err != nil {
				c.log.Warn("unloaded in part", "model", s.entry.Name, "error", err)
			}
			collect()
			c.log.Info("unloaded", "model", s.entry.Name)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.resident = slices.DeleteFunc(c.resident, func(other *stay) bool { return other == s })
		c.announce()
	}()
}

func (c *Catalog) announce() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// loadedTask returns the task that takes a model's requests, or nil.
func (c *Catalog) loadedTask(e *entry) (pipeline.Task, *stay) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.current == nil {
		return nil, nil
	}
	return e.current.task, e.current
}

func (c *Catalog) isLoaded(e *entry) bool {
	task, _ := c.loadedTask(e)
	return task != nil
}

// Close closes the tasks that the catalog has opened, which ends their requests, and refuses further ones.
func (c *Catalog) Close() (err error) {
	c.mu.Lock()
	c.closed = true
	stays := slices.Clone(c.resident)
	c.announce()
	c.mu.Unlock()
	for _, s := range stays {
		s.cancel()
		<-s.ready
		c.mu.Lock()
		closeTask := s.close
		c.retire(s)
		c.mu.Unlock()
		if closeTask != nil {
			err = errors.Join(err, closeTask())
		}
	}
	return err
}
