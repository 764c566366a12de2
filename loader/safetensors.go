package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/safetensors"
)

const (
	weightsFile = "model.safetensors"
	indexSuffix = ".index.json"

	convertAdvice = "convert it in Python: load the model with transformers and call save_pretrained"
)

var (
	shardName  = regexp.MustCompile(`-\d{5}-of-\d{5}\.safetensors$`)
	pickleName = regexp.MustCompile(`\.(bin|pt|pth|ckpt)$`)
)

// safetensors maps the weights of a model in transformers' layout.
func (c *Checkpoint) safetensors(ctx context.Context) (array.Set, error) {
	switch {
	case shardName.MatchString(c.file):
		return c.shards(ctx, shardName.ReplaceAllString(path.Base(c.file), ".safetensors"+indexSuffix))
	case strings.HasSuffix(c.file, indexSuffix):
		return c.shards(ctx, c.file)
	case pickleName.MatchString(c.file):
		return nil, fmt.Errorf("%s is a PyTorch pickle, which Wick does not read; %s", c.name, convertAdvice)
	case c.file != "":
		return c.mapFile(ctx, c.store, c.file, safetensors.Parse)
	}
	// On disk an index rules over whatever lies beside it. On the hub, asking for the common case first saves a
	// request, and agrees with transformers.
	_, onDisk := c.store.(folder)
	_, singleErr := c.store.Path(ctx, weightsFile)
	if singleErr != nil && !errors.Is(singleErr, fs.ErrNotExist) {
		return nil, singleErr
	}
	if onDisk || singleErr != nil {
		if _, err := c.store.Path(ctx, weightsFile+indexSuffix); !errors.Is(err, fs.ErrNotExist) {
			return c.shards(ctx, weightsFile+indexSuffix)
		}
	}
	if singleErr != nil {
		return nil, c.explainNoWeights(ctx, singleErr)
	}
	return c.mapFile(ctx, c.store, weightsFile, safetensors.Parse)
}

// shards maps the files that an index names, and takes from each only the tensors that it assigns there.
func (c *Checkpoint) shards(ctx context.Context, indexFile string) (array.Set, error) {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := c.readJSON(ctx, indexFile, &index); err != nil {
		return nil, err
	}
	if len(index.Files) == 0 {
		return nil, fmt.Errorf("%s: %s names no weights", c.name, indexFile)
	}
	shards := map[string]array.Set{}
	for _, file := range slices.Compact(slices.Sorted(maps.Values(index.Files))) {
		var err error
		shards[file], err = c.mapFile(ctx, c.store, path.Join(path.Dir(c.file), file), safetensors.Parse)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("a shard that %s names is missing, so download it again: %w", indexFile, err)
		}
		if err != nil {
			return nil, err
		}
	}
	arrays := make(array.Set, len(index.Files))
	for name, file := range index.Files {
		a, ok := shards[file][name]
		if !ok {
			return nil, fmt.Errorf("%s: %s lacks %s, which %s places there; download both again", c.name, file, name, indexFile)
		}
		arrays[name] = a
	}
	return arrays, nil
}

func (c *Checkpoint) explainNoWeights(ctx context.Context, cause error) error {
	for _, pickle := range []string{"pytorch_model.bin", "pytorch_model.bin" + indexSuffix} {
		if c.store.Has(ctx, pickle) {
			return absent("%s has only %s, a PyTorch pickle, which Wick does not read; %s", c.name, pickle, convertAdvice)
		}
	}
	return fmt.Errorf("%w; weights under another name can be named as a file", cause)
}
