package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/wick/wick/loader/internal/array"
)

// Check has [Pull] call check before it downloads any weights. The files that check reads become part of the download.
// What it finds wrong with the model goes to [Warnings], and the download goes on.
func Check(check func(context.Context, *Checkpoint) error) Option {
	return func(o *options) { o.check = check }
}

// Pull downloads all the files that the model needs, so that it runs without the network, and returns their folder
// or, if a file was named, that file. A cached model moves to the newest commit of its revision, but only once that
// has arrived whole. A local model is merely checked. The options are those of [Open].
//
// A model that Wick cannot run is downloaded all the same.
func Pull(ctx context.Context, name string, opts ...Option) (where string, err error) {
	c, err := Open(ctx, name, opts...)
	if err != nil {
		return "", err
	}
	defer c.Close()
	if c.repo != nil {
		err = c.repo.Update(func() error { return c.fetchAll(ctx) })
	} else {
		err = c.fetchAll(ctx)
	}
	if err != nil {
		return "", err
	}
	if c.file != "" {
		return c.store.Path(ctx, c.file)
	}
	landmark := configFile
	if _, nested := c.store.(encoderStore); nested {
		landmark = modulesFile
	}
	where, err = c.store.Path(ctx, landmark)
	return filepath.Dir(where), err
}

func (c *Checkpoint) fetchAll(ctx context.Context) error {
	_, objection := c.Config(ctx)
	if objection == nil {
		_, objection = c.Describe(ctx)
	}
	if objection != nil && !errors.Is(objection, errors.ErrUnsupported) {
		return objection
	}
	if objection == nil && c.options.check != nil {
		objection = c.options.check(ctx, c)
	}
	if err := c.fetchFailure(ctx); err != nil {
		return err
	}
	if objection != nil && c.options.warn != nil {
		c.options.warn(fmt.Errorf("this model will not run: %w", objection))
	}
	if err := c.fetchFiles(ctx); err != nil || objection != nil {
		return err
	}
	_, err := c.Weights(ctx)
	return err
}

// fetchFailure returns why some file could not be had, even if its reader passed over that.
func (c *Checkpoint) fetchFailure(ctx context.Context) error {
	if c.repo == nil {
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), c.repo.Failure())
}

func (c *Checkpoint) fetchFiles(ctx context.Context) error {
	if c.gguf {
		for _, part := range splitParts(c.file) {
			if _, err := c.store.Path(ctx, part); err != nil {
				return err
			}
		}
		return c.fetchProjector(ctx)
	}
	if err := c.fetchSettings(ctx); err != nil {
		return err
	}
	_, err := c.transformersWeights(ctx, func(ctx context.Context, from store, name string) (array.Set, error) {
		_, err := from.Path(ctx, name)
		return nil, err
	})
	return err
}

// taskFiles are fetched even without a [Check]. No task needs a line here, since a check fetches whatever it reads.
var taskFiles = []string{promptsFile, "sentence_bert_config.json", "preprocessor_config.json", "processor_config.json"}

// fetchSettings has each reader ask for its own files. What is wrong inside one shows when a task needs it.
func (c *Checkpoint) fetchSettings(ctx context.Context) error {
	if err := c.fetchTokenizer(ctx); err != nil {
		return err
	}
	_, _ = c.ChatTemplate(ctx)
	_, _ = c.GenerationConfig(ctx)
	_, _ = c.sentenceConfig(ctx)
	for _, name := range taskFiles {
		_ = c.fetch(ctx, name)
	}
	modules, err := c.modules(ctx)
	for _, m := range modules {
		if !m.isEncoder() {
			c.fetchModule(ctx, m.Path)
		}
	}
	return cmp.Or(c.fetchFailure(ctx), err)
}

// fetchModule fetches the settings and the weights in a module's folder, and in those that the listing shows under it.
func (c *Checkpoint) fetchModule(ctx context.Context, dir string) {
	settings := []string{path.Join(dir, configFile)}
	for _, name := range c.listed() {
		if strings.HasPrefix(name, dir+"/") && path.Ext(name) == ".json" {
			settings = append(settings, name)
		}
	}
	for _, name := range settings {
		_ = c.fetch(ctx, name)
		if dir := path.Dir(name); dir != "." && errors.Is(c.fetch(ctx, path.Join(dir, weightsFile)), fs.ErrNotExist) {
			_ = c.fetch(ctx, path.Join(dir, pickleFile))
		}
	}
}

// fetch is ReadFile without the reading.
func (c *Checkpoint) fetch(ctx context.Context, name string) error {
	_, err := c.store.Path(ctx, path.Join(path.Dir(c.file), name))
	return err
}

func (c *Checkpoint) listed() []string {
	if c.repo == nil {
		return nil
	}
	return c.repo.Listed()
}
