package loader

import (
	"cmp"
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
	"github.com/wick/wick/loader/internal/packed"
	"github.com/wick/wick/loader/internal/pickle"
	"github.com/wick/wick/loader/internal/safetensors"
)

const (
	weightsFile = "model.safetensors"
	pickleFile  = "pytorch_model.bin"
	indexSuffix = ".index.json"
)

var (
	shardName  = regexp.MustCompile(`-\d{5}-of-\d{5}(\.safetensors|\.bin)$`)
	pickleName = regexp.MustCompile(`\.(bin|pt|pth|ckpt)$`)
)

// parserFor returns the parser of a file of tensors. Unless its name says safetensors, its contents decide.
func parserFor(name string) func([]byte) (array.Set, error) {
	return func(data []byte) (array.Set, error) {
		if strings.HasSuffix(name, ".safetensors") || safetensors.Detect(data) {
			return safetensors.Parse(data)
		}
		if pickleName.MatchString(name) || pickle.Detect(data) {
			return pickle.Parse(data)
		}
		return safetensors.Parse(data)
	}
}

// A tensorReader returns what one file of weights holds, or nil if it does not look inside.
type tensorReader func(ctx context.Context, from store, name string) (array.Set, error)

// unpackedWeights is transformersWeights, with those that are stored in several tensors put together.
func (c *Checkpoint) unpackedWeights(ctx context.Context, read tensorReader) (array.Set, error) {
	arrays, err := c.transformersWeights(ctx, read)
	if err != nil {
		return nil, err
	}
	var config packed.Config
	_ = c.readJSON(ctx, configFile, &config) // Weights need no config, and Config says what is wrong with one.
	if err := packed.Unpack(arrays, config); err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	return arrays, nil
}

// transformersWeights reads the weights of a model in transformers' layout.
func (c *Checkpoint) transformersWeights(ctx context.Context, read tensorReader) (array.Set, error) {
	name, err := c.findWeights(ctx)
	switch {
	case err != nil:
		return nil, err
	case shardName.MatchString(name):
		return c.shards(ctx, shardName.ReplaceAllString(name, "$1"+indexSuffix), read)
	case strings.HasSuffix(name, indexSuffix):
		return c.shards(ctx, name, read)
	}
	return read(ctx, c.store, path.Join(path.Dir(c.file), name))
}

// findWeights returns the name of the weights' file or index, as ReadFile takes names.
func (c *Checkpoint) findWeights(ctx context.Context) (string, error) {
	if c.file != "" {
		return path.Base(c.file), nil
	}
	var config struct {
		Weights string `json:"transformers_weights"`
	}
	_ = c.readJSON(ctx, configFile, &config) // Weights need no config, and Config says what is wrong with one.
	if config.Weights != "" {
		return config.Weights, nil
	}
	// On disk an index rules over whatever lies beside it. On the hub, asking for the common case first saves a
	// request, and agrees with transformers.
	names := []string{weightsFile, weightsFile + indexSuffix, pickleFile, pickleFile + indexSuffix}
	if _, onDisk := c.store.(folder); onDisk {
		names = []string{weightsFile + indexSuffix, weightsFile, pickleFile + indexSuffix, pickleFile}
	}
	name, err := firstPresent(ctx, c.store, names...)
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrOffline) {
		return "", absent("%s has no %s or %s%s", c.name, weightsFile, pickleFile, c.adviceWithoutWeights(ctx))
	}
	return name, err
}

// firstPresent returns the first of some files, each a form of the same weights, that a store has. Offline, any that
// is cached will do.
func firstPresent(ctx context.Context, from store, names ...string) (string, error) {
	var missing, offline error
	for _, name := range names {
		switch _, err := peek(ctx, from, name); {
		case errors.Is(err, ErrOffline):
			offline = cmp.Or(offline, err)
		case errors.Is(err, fs.ErrNotExist):
			missing = cmp.Or(missing, err)
		default:
			return name, err
		}
	}
	return "", cmp.Or(offline, missing)
}

// readIndex returns the shard of each weight.
func (c *Checkpoint) readIndex(ctx context.Context, indexFile string) (map[string]string, error) {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := c.readJSON(ctx, indexFile, &index); err != nil {
		return nil, err
	}
	if len(index.Files) == 0 {
		return nil, fmt.Errorf("%s: %s names no weights", c.name, indexFile)
	}
	return index.Files, nil
}

// shards reads the files that an index names, and takes from each only the tensors that it assigns there.
func (c *Checkpoint) shards(ctx context.Context, indexFile string, read tensorReader) (array.Set, error) {
	index, err := c.readIndex(ctx, indexFile)
	if err != nil {
		return nil, err
	}
	shards := map[string]array.Set{}
	for _, file := range slices.Compact(slices.Sorted(maps.Values(index))) {
		shards[file], err = read(ctx, c.store, path.Join(path.Dir(c.file), file))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("a shard that %s names is missing, so download it again: %w", indexFile, err)
		}
		if err != nil {
			return nil, err
		}
	}
	arrays := make(array.Set, len(index))
	for name, file := range index {
		a, ok := shards[file][name]
		if !ok && shards[file] != nil {
			return nil, fmt.Errorf("%s: %s lacks %s, which %s places there; download both again", c.name, file, name, indexFile)
		}
		arrays[name] = a
	}
	return arrays, nil
}

// mapTensors is mapFile for safetensors and pickles.
func (c *Checkpoint) mapTensors(ctx context.Context, from store, name string) (array.Set, error) {
	return c.mapFile(ctx, from, name, parserFor(name))
}
