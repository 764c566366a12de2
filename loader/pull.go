package loader

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
)

// settingsFiles are the optional files that the tasks read, besides those of the tokenizer.
var settingsFiles = []string{
	"generation_config.json", tokenizerConfigFile, "special_tokens_map.json", templateFile, toolTemplateFile,
	"preprocessor_config.json", "sentence_bert_config.json", "config_sentence_transformers.json",
}

// Pull downloads all the files that the model needs, so that it runs without the network, and returns their folder
// or, if a file was named, that file. A cached model moves to the newest commit of its revision, but only once that
// has arrived whole. A local model is merely checked. The options are those of [Open].
func Pull(ctx context.Context, name string, opts ...Option) (where string, err error) {
	c, err := Open(ctx, name, opts...)
	if err != nil {
		return "", err
	}
	defer c.Close()
	fetch := func() (err error) {
		where, err = c.fetchAll(ctx)
		return err
	}
	if c.repo != nil {
		err = c.repo.Update(fetch)
	} else {
		err = fetch()
	}
	return where, err
}

func (c *Checkpoint) fetchAll(ctx context.Context) (where string, err error) {
	if _, err := c.Config(ctx); err != nil {
		return "", err
	}
	err = c.fetchTokenizer(ctx)
	modules, modulesErr := c.modules(ctx)
	if err := cmp.Or(err, modulesErr); err != nil {
		return "", err
	}
	names := slices.Clone(settingsFiles)
	for _, module := range modules {
		names = append(names, path.Join(module.Path, configFile))
		if module.Path != "" {
			names = append(names, path.Join(module.Path, weightsFile))
		}
	}
	for _, name := range names {
		if _, err := c.ReadFile(ctx, name); optional(err) != nil {
			return "", err
		}
	}
	if _, err := c.Weights(ctx); err != nil {
		return "", err
	}
	if file, err := c.namedFile(ctx); file != "" || err != nil {
		if err != nil {
			return "", err
		}
		return c.store.Path(ctx, file)
	}
	config, err := c.store.Path(ctx, configFile)
	return filepath.Dir(config), err
}
