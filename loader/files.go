package loader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/wick/wick/loader/internal/pyjson"
)

// ReadFile returns one of the model's files, named with slashes, without any byte-order mark. The error matches
// [fs.ErrNotExist] if the model has no such file. A GGUF model has the settings files that its metadata stands for.
//
// Python writes numbers that JSON lacks. In a settings file, Infinity arrives as the largest float64 and NaN
// as a string.
func (c *Checkpoint) ReadFile(ctx context.Context, name string) ([]byte, error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	if c.gguf {
		return c.ggufFile(ctx, name)
	}
	// Weights named in a subfolder of a hub model have their settings beside them.
	dir := path.Dir(c.file)
	data, err := readFile(ctx, c.store, path.Join(dir, name))
	if err == nil && name == configFile {
		if newer := versionedConfig(data); newer != "" {
			return readFile(ctx, c.store, path.Join(dir, newer))
		}
	}
	return data, err
}

func readFile(ctx context.Context, from store, name string) ([]byte, error) {
	file, err := from.Path(ctx, name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if err := checkNotStandIn(data); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if base := path.Base(name); path.Ext(base) == ".json" && base != "tokenizer.json" && base != "vocab.json" {
		data = pyjson.Standardize(data)
	}
	return data, nil
}

// checkNotStandIn recognises what people end up with in place of the file that they meant to download.
func checkNotStandIn(data []byte) error {
	start := strings.ToLower(string(data[:min(len(data), 32)]))
	switch {
	case strings.HasPrefix(start, "version https://git-lfs"):
		return errors.New("this is a Git LFS pointer, not the file itself; run `git lfs pull` in its folder")
	case strings.HasPrefix(start, "<!doctype html"):
		return errors.New("this is a web page, not the file itself; download it from its /resolve/ address, not /blob/")
	}
	return nil
}

func (c *Checkpoint) readJSON(ctx context.Context, name string, into any) error {
	data, err := c.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	return c.decode(name, data, into)
}

func (c *Checkpoint) decode(name string, data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return fmt.Errorf("%s: line %d of %s is not UTF-8 JSON (%w); mend the file or download it again",
			c.name, line, name, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be of type %s",
			c.name, strings.TrimPrefix(wrong.Field+" in "+name, " in "), wrong.Value)
	}
	return err
}

// optional passes over the absence of a file.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
