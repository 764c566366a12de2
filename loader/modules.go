package loader

import (
	"context"
	"encoding/json"
	"io"
	"path"
	"strings"
)

// The files of sentence-transformers that belong to the whole model, and to none of its modules.
const (
	modulesFile = "modules.json"
	promptsFile = "config_sentence_transformers.json"
)

// A module is a stage of a sentence-transformers model, with its folder or none.
type module struct{ Type, Path string }

func (m module) isEncoder() bool { return strings.HasSuffix(m.Type, "Transformer") }

func (c *Checkpoint) modules(ctx context.Context) (modules []module, err error) {
	err = c.readJSON(ctx, modulesFile, &modules)
	return modules, optional(err)
}

// findEncoder looks for the encoder of an older sentence-transformers model, which lies in a folder like 0_Transformer.
func (c *Checkpoint) findEncoder(ctx context.Context) error {
	data, err := readFile(ctx, c.store, modulesFile)
	if optional(err) != nil && (ctx.Err() != nil || !c.hasModelAtRoot(ctx)) {
		return err
	}
	var modules []module
	_ = json.Unmarshal(data, &modules) // The task that needs the file reports what is wrong with it.
	if len(modules) > 0 && modules[0].isEncoder() && path.Clean(modules[0].Path) != "." {
		c.store = encoderStore{c.store, modules[0].Path}
	}
	return nil
}

// hasModelAtRoot tells a model's config.json from the one in which early sentence-transformers kept only its version.
func (c *Checkpoint) hasModelAtRoot(ctx context.Context) bool {
	var config struct {
		Type string `json:"model_type"`
	}
	data, _ := readFile(ctx, c.store, configFile)
	return json.Unmarshal(data, &config) == nil && config.Type != ""
}

// An encoderStore presents the files of the encoder's folder as if they lay at the root.
type encoderStore struct {
	root store
	dir  string
}

func (s encoderStore) place(name string) string {
	if name == modulesFile || name == promptsFile || path.Dir(name) != "." && name != toolTemplateFile {
		return name
	}
	return path.Join(s.dir, name)
}

func (s encoderStore) Path(ctx context.Context, name string) (string, error) {
	return s.root.Path(ctx, s.place(name))
}

func (s encoderStore) Has(ctx context.Context, name string) bool {
	return s.root.Has(ctx, s.place(name))
}

func (s encoderStore) Peek(ctx context.Context, name string) (*io.SectionReader, error) {
	return peek(ctx, s.root, s.place(name))
}
