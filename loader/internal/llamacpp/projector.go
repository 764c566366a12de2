package llamacpp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// A Projector is the contents of an "mmproj" file: the half of a model that sees images.
type Projector Model

// A projectorKind is a value of clip.projector_type.
type projectorKind struct {
	modelType string   // in config.json
	goesWith  []string // the architectures of the text half

	// Both sides add the same suffix, such as ".bias", to a module's name. A whole name may stand for a parameter.
	top    map[string]string
	blocks string // what comes before a block's number in transformers
	block  map[string]string

	// read adds the kind's own keys.
	read func(p Projector, f *gguf.Fields, s towerSettings)
	// rearrange, if not nil, gives the tensors transformers' layouts, still under GGUF's names.
	rearrange func(arrays array.Set, f *gguf.Fields) error
}

// towerSettings are a config.json, its vision_config and a preprocessor_config.json.
type towerSettings struct{ config, tower, processor object }

var projectorKinds = map[string]*projectorKind{
	"idefics3": &idefics3Projector, "gemma3": &gemma3Projector, "qwen3vl_merger": &qwen35Projector,
	"gemma4v": &gemma4Projector, "gemma4uv": &gemma4UnifiedProjector,
}

// ErrOtherModel says that an mmproj file does not belong to a text half.
var ErrOtherModel = errors.New("this is not the mmproj file of the model")

// MaySee reports whether some kind of projector goes with the model's architecture.
func (m *Model) MaySee() bool {
	for _, kind := range projectorKinds {
		if slices.Contains(kind.goesWith, m.statedArchitecture().name) {
			return true
		}
	}
	return false
}

func (p Projector) kind() (name string, kind *projectorKind, f *gguf.Fields) {
	clip := &gguf.Fields{Metadata: p.Metadata, Prefix: "clip."}
	name = gguf.Get(clip, "vision.projector_type", gguf.Get(clip, "projector_type", ""))
	return name, projectorKinds[name], &gguf.Fields{Metadata: p.Metadata, Prefix: "clip.vision."}
}

// Settings returns the config.json and the preprocessor_config.json that the metadata stands for.
func (p Projector) Settings(text *Model) (config, processor []byte, err error) {
	name, kind, f := p.kind()
	arch := text.statedArchitecture().name
	width := text.fields(arch+".").Int("embedding_length", 0)
	switch given := f.Int("projection_dim", 0); {
	case name == "":
		return nil, nil, fmt.Errorf("%w: it has no clip.projector_type", ErrOtherModel)
	case given != width:
		return nil, nil, fmt.Errorf("%w: its embeddings have %d elements, and the model's %d", ErrOtherModel, given, width)
	case kind == nil:
		return nil, nil, gguf.Unsupported("the projector type %.40q is not supported", name)
	case !slices.Contains(kind.goesWith, arch):
		return nil, nil, fmt.Errorf("%w: it is for %s, not %s", ErrOtherModel, strings.Join(kind.goesWith, " or "), arch)
	}
	s := towerSettings{
		tower: object{
			"hidden_size": f.Size("embedding_length"), "intermediate_size": f.Int("feed_forward_length", 0),
			"num_hidden_layers": f.Int("block_count", 0), "num_attention_heads": f.Int("attention.head_count", 0),
			"image_size": f.Int("image_size", 0), "patch_size": f.Size("patch_size"),
			"layer_norm_eps": f.Float("attention.layer_norm_epsilon", 1e-6),
		},
		processor: object{
			"image_mean": f.Floats("image_mean"), "image_std": f.Floats("image_std"), "patch_size": f.Size("patch_size"),
		},
	}
	s.config = object{"model_type": kind.modelType, "vision_config": s.tower}
	kind.read(p, f, s)
	config, configErr := json.Marshal(s.config)
	processor, err = json.Marshal(s.processor)
	return config, processor, cmp.Or(f.Err, configErr, err)
}

var (
	towerBlock = regexp.MustCompile(`^v\.blk\.(\d+)\.(.+)$`)
	ofSound    = regexp.MustCompile(`^(mm\.)?a\.`)
)

// Weights returns the tensors under transformers' names and layouts. [Projector.Settings] must have accepted the file.
func (p Projector) Weights() (array.Set, error) {
	name, kind, f := p.kind()
	if kind == nil {
		return nil, gguf.Unsupported("the projector type %.40q is not supported", name)
	}
	if kind.rearrange != nil {
		if err := kind.rearrange(p.Arrays, f); err != nil {
			return nil, err
		}
	}
	weights := array.Set{}
	for name, a := range p.Arrays {
		if translated, ok := kind.translate(name); ok {
			weights[translated] = a
		} else if !ofSound.MatchString(name) {
			return nil, gguf.Unsupported("the tensor %.80q has no place in a %s model as Wick runs it", name, kind.modelType)
		}
	}
	return weights, f.Err
}

func (k *projectorKind) translate(name string) (string, bool) {
	table, prefix := k.top, ""
	if match := towerBlock.FindStringSubmatch(name); match != nil {
		table, prefix, name = k.block, k.blocks+match[1]+".", match[2]
	}
	if whole, ok := table[name]; ok {
		return prefix + whole, true
	}
	dot := max(strings.LastIndexByte(name, '.'), 0)
	module, ok := table[name[:dot]]
	return prefix + module + name[dot:], ok
}

// hasShape checks a tensor that is about to be rearranged.
func hasShape(arrays array.Set, name string, shape ...int) error {
	if a := arrays[name]; !slices.Equal(a.Shape, shape) || !a.IsReal() || a.DType.IsQuantized() {
		return fmt.Errorf("the tensor %s is missing, or is not floats of shape %v", name, shape)
	}
	return nil
}
