package loader

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/loader/internal/llamacpp"
)

// Projector names the "mmproj" file with which a GGUF model sees images. Without it, or with the empty path, the file
// is looked for beside the model.
func Projector(path string) Option { return func(o *options) { o.projector = path } }

// Vision is the half of a language model that sees images.
type Vision struct {
	Config    []byte // a config.json with a vision_config
	Processor []byte // the settings of the image processor, as in preprocessor_config.json

	checkpoint *Checkpoint
	store      store // which holds the mmproj file; nil if there is none
	file       string
}

// Vision returns the settings with which the model sees images, without downloading any weights. The error matches
// [fs.ErrNotExist] if it has none.
func (c *Checkpoint) Vision(ctx context.Context) (*Vision, error) {
	return c.vision.get(func() (*Vision, error) {
		config, err := c.Config(ctx)
		switch {
		case err != nil:
			return nil, err
		case c.gguf:
			return c.findProjector(ctx)
		case c.options.projector != "":
			return nil, fmt.Errorf("%s is not a GGUF model, so it takes no mmproj file", c.name)
		}
		var stated struct {
			Vision    any             `json:"vision_config"`
			Processor json.RawMessage `json:"image_processor"`
		}
		if json.Unmarshal(config, &stated) != nil || stated.Vision == nil {
			return nil, absent("%s does not see images", c.name)
		}
		if err = optional(c.readJSON(ctx, "processor_config.json", &stated)); err == nil && stated.Processor == nil {
			stated.Processor, err = c.ReadFile(ctx, "preprocessor_config.json")
		}
		return &Vision{Config: config, Processor: stated.Processor, checkpoint: c}, err
	})
}

// Weights downloads and maps the weights that include those of this half, under transformers' names.
func (v *Vision) Weights(ctx context.Context) (*Weights, error) {
	c := v.checkpoint
	if v.store == nil {
		return c.Weights(ctx)
	}
	return c.visionWeights.get(func() (*Weights, error) {
		projector, err := c.mapProjector(ctx, v.store, v.file)
		if err != nil {
			return nil, err
		}
		arrays, err := projector.Weights()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.file, err)
		}
		return c.serve(arrays), nil
	})
}

// findProjector takes the first file that suits the model, since a folder may hold those of several.
func (c *Checkpoint) findProjector(ctx context.Context) (*Vision, error) {
	text, err := c.ggufHeader(ctx)
	if err != nil {
		return nil, err
	}
	if named := c.options.projector; named != "" {
		v, err := c.readProjector(ctx, text, folder(filepath.Dir(named)), filepath.Base(named))
		if err != nil { // not wrapped, or a missing file would pass for a model that does not see
			return nil, errors.New(err.Error())
		}
		return v, nil
	}
	if !text.MaySee() {
		return nil, absent("%s does not see images", c.name)
	}
	var first error
	for _, file := range projectorsFor(c.file, c.neighbours(ctx)) {
		v, err := c.readProjector(ctx, text, c.store, file)
		if err == nil {
			return v, nil
		}
		if !errors.Is(err, llamacpp.ErrOtherModel) {
			first = cmp.Or(first, err)
		}
	}
	return nil, cmp.Or(first, absent("%s has no mmproj file for images beside it", c.name))
}

// neighbours returns the files of the model's folder or repository, as far as they can be known.
func (c *Checkpoint) neighbours(ctx context.Context) (names []string) {
	if dir, ok := c.store.(folder); ok {
		entries, _ := os.ReadDir(string(dir))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	names, err := c.repo.List(ctx)
	if err != nil {
		return c.repo.Cached()
	}
	return names
}

func isProjectorName(name string) bool {
	return isGGUFName(name) && strings.Contains(strings.ToLower(path.Base(name)), "mmproj")
}

// notOfModel matches the words of a file's name that say what it is and its type, and not which model it belongs to.
var notOfModel = regexp.MustCompile(`^(mmproj|model|gguf|b?f\d+|i?q\d.*)$`)

// projectorsFor returns the mmproj files among names: first those whose names agree best with the model's, and of those
// the ones in 16 bits, which lose nothing and are half the size of F32.
func projectorsFor(model string, names []string) []string {
	words := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(path.Base(name)), func(r rune) bool { return r == '-' || r == '.' })
	}
	agreement := func(name string) (score int) {
		for _, word := range words(name) {
			switch {
			case word == "f16" || word == "bf16":
				score++
			case notOfModel.MatchString(word):
			case slices.Contains(words(model), word):
				score += 2
			default:
				score -= 100
			}
		}
		return score
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isProjectorName(name) })
	slices.SortStableFunc(names, func(a, b string) int { return agreement(b) - agreement(a) })
	return names
}

func (c *Checkpoint) readProjector(
	ctx context.Context, text *llamacpp.Model, from store, file string,
) (*Vision, error) {
	remote, err := peek(ctx, from, file)
	if err != nil {
		return nil, err
	}
	var projector llamacpp.Projector
	if remote == nil {
		projector, err = c.mapProjector(ctx, from, file)
	} else if projector.Metadata, projector.Arrays, err = gguf.ReadHeader(remote); err != nil {
		err = fmt.Errorf("%s: %w", file, err)
	}
	if err != nil {
		return nil, err
	}
	v := &Vision{checkpoint: c, store: from, file: file}
	if v.Config, v.Processor, err = projector.Settings(text); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return v, nil
}

func (c *Checkpoint) mapProjector(ctx context.Context, from store, file string) (p llamacpp.Projector, err error) {
	p.Arrays, err = c.mapFile(ctx, from, file, func(data []byte) (arrays array.Set, err error) {
		p.Metadata, arrays, err = gguf.Parse(data)
		return arrays, err
	})
	return p, err
}

// fetchProjector downloads a GGUF model's mmproj file, if it has one. What is wrong with that shows at the first image.
func (c *Checkpoint) fetchProjector(ctx context.Context) error {
	v, err := c.Vision(ctx)
	if err != nil {
		return ctx.Err()
	}
	_, err = v.store.Path(ctx, v.file)
	return err
}
