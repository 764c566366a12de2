// Package recipe reads, and carries out, what sentence-transformers does around an encoder: how a text is cut and
// prompted, and the modules that make a vector or a score of the encoder's output.
package recipe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tensor"
)

const (
	modulesFile = "modules.json"
	modelFile   = "config_sentence_transformers.json"
)

// A Kind is one of sentence-transformers' classes of model, or transformers' pipeline, which reads none of their files.
type Kind string

// The kinds that Wick runs.
const (
	Embedding Kind = "SentenceTransformer"
	Scoring   Kind = "CrossEncoder"
	Labelling Kind = "text-classification"
	Tagging   Kind = "token-classification" // or finding an answer
)

// A Head is what a model has on top of its layers.
type Head int

// The heads.
const (
	NoHead       Head = iota // a models.Encoder
	TextHead                 // a models.Classifier
	TokenHead                // a models.TokenClassifier
	LanguageHead             // a models.LanguageModel
)

var usualHeads = map[Kind]Head{Embedding: NoHead, Scoring: TextHead, Labelling: TextHead, Tagging: TokenHead}

// A Recipe is safe for concurrent use once it has been loaded.
type Recipe struct {
	Text
	// Config is the model's config.json, with what the recipe overrides.
	Config []byte
	// Head says which kind of model the modules start from.
	Head Head
	// Chat is nil unless texts go through a chat template.
	Chat *Chat

	Prompts       map[string]string
	DefaultPrompt string
	// Dimensions is how many elements of a vector are kept, or 0 for all.
	Dimensions int
	// Score maps logits, [texts, labels], to scores.
	Score func(logits *tensor.Tensor) *tensor.Tensor

	kind    Kind
	pooling []string // replaces that of the modules, unless it is empty
	output  output
	modules []*module // those after the encoder
	all     []*module // the same, with those inside routers
}

// New returns the recipe of a model without settings: it takes the mean of the tokens, or a classifier's logit.
func New(kind Kind, pooling []string) (*Recipe, error) {
	if kind != Embedding {
		pooling = nil
	}
	r := &Recipe{kind: kind, pooling: pooling, Head: usualHeads[kind], Score: tensor.Identity.Forward}
	r.output = defaultOutput(r.Head)
	return r, checkPooling(pooling)
}

// modelSettings is config_sentence_transformers.json.
type modelSettings struct {
	Kind          Kind              `json:"model_type"`
	Prompts       map[string]string `json:"prompts"`
	DefaultPrompt string            `json:"default_prompt_name"`
	Dimensions    *int              `json:"truncate_dim"`
	Activation    string            `json:"activation_fn"`
}

// Read returns the recipe of a checkpoint with the given config.json. It reads no weights.
func Read(ctx context.Context, c *loader.Checkpoint, config []byte, kind Kind, pooling []string) (*Recipe, error) {
	r, err := New(kind, pooling)
	if err != nil {
		return nil, err
	}
	r.Config = config
	settings, entries, err := readOwn(ctx, c, kind)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		r.Text, err = readText(ctx, c, config, transformerSettings{})
	} else {
		err = r.readModules(ctx, c, entries)
	}
	if err != nil {
		return nil, err
	}
	if err := r.apply(settings); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name(), err)
	}
	return r, nil
}

// SavedAs reports whether sentence-transformers saved a checkpoint as a kind of model, with its modules.
func SavedAs(ctx context.Context, c *loader.Checkpoint, kind Kind) bool {
	_, entries, _ := readOwn(ctx, c, kind) // Read says what is wrong with the files.
	return len(entries) > 0
}

// readOwn returns the settings and the list of modules. As in sentence-transformers, they count only together, and
// only for a model of the kind that is asked for.
func readOwn(ctx context.Context, c *loader.Checkpoint, kind Kind) (none modelSettings, entries []entry, err error) {
	if kind == Labelling || kind == Tagging {
		return none, nil, nil
	}
	settings := modelSettings{Kind: Embedding}
	if err := optional(readJSON(ctx, c, modelFile, &settings)); err != nil {
		return none, nil, err
	}
	if kind == Embedding && settings.Kind != Embedding && settings.Kind != Scoring {
		return none, nil, fmt.Errorf("%s: %s: %w: the model_type %q; choose a model that gives one dense vector a text",
			c.Name(), modelFile, errors.ErrUnsupported, settings.Kind)
	}
	if settings.Kind != kind {
		return none, nil, nil
	}
	if err := optional(readJSON(ctx, c, modulesFile, &entries)); err != nil || len(entries) == 0 {
		return none, nil, err
	}
	return settings, entries, nil
}

func (r *Recipe) apply(s modelSettings) error {
	r.Prompts = s.Prompts
	var known bool
	r.DefaultPrompt, known = s.Prompts[s.DefaultPrompt]
	if name := s.DefaultPrompt; !known && name != "" && name != "query" && name != "document" { // which may be left out
		return fmt.Errorf("%s: the default_prompt_name %q is none of the prompts", modelFile, name)
	}
	if r.kind == Scoring {
		return r.chooseScore(s.Activation)
	}
	if s.Dimensions != nil {
		if r.Dimensions = *s.Dimensions; r.Dimensions < 1 {
			return fmt.Errorf("%s: truncate_dim must be positive, not %d", modelFile, r.Dimensions)
		}
	}
	return nil
}

// Load reads the weights of the modules.
func (r *Recipe) Load(ctx context.Context, c *loader.Checkpoint, dev *device.Device) error {
	for _, m := range r.all {
		if err := m.load(ctx, c, dev); err != nil {
			return err
		}
	}
	return r.output.load(ctx, c, dev)
}

func readJSON(ctx context.Context, c *loader.Checkpoint, name string, into any) error {
	data, err := c.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %s: %w", c.Name(), name, err)
	}
	return nil
}

// optional passes over the absence of a file.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}
