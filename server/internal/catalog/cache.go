package catalog

import (
	"fmt"
	"slices"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
)

// AddCache adds whatever models the hub's cache holds, now and later. They are opened with the options.
func (c *Catalog) AddCache(opts []pipeline.Option) {
	c.scanning.Lock()
	c.servesCache, c.cacheOptions = true, opts
	c.scanning.Unlock()
	c.log.Info("serving the cache", "memory_budget_mib", c.MemoryBudget>>20)
}

// scan brings the entries for the cache up to date. One that is in use stays as it is, whatever became of its files.
func (c *Catalog) scan() {
	c.scanning.Lock()
	defer c.scanning.Unlock()
	if !c.servesCache {
		return
	}
	models, _, err := loader.Cached()
	if err != nil {
		c.log.Warn("the cache cannot be read", "error", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	inUse := func(e *entry) bool { return e.current != nil || e.requests > 0 }
	var entries []*entry
	for _, m := range models {
		version := fmt.Sprint(m.Commit, m.Bytes, m.Modified.UnixNano())
		if e := named(c.cached, m.Name); e != nil && (e.version == version && !e.lacksFiles.Load() || inUse(e)) {
			entries = append(entries, e)
		} else if m.HasWeights {
			// As an address, since a folder of that name would come before the hub's model.
			source := Source{Name: m.Name, Model: "hf://" + m.Name, Options: c.cacheOptions}
			e = c.newEntry(source, description{Info: Info{Modified: m.Modified, Size: m.Bytes, Digest: version}})
			e.version, entries = version, append(entries, e)
		}
	}
	for _, e := range c.cached {
		if inUse(e) && !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	c.cached = entries
}
