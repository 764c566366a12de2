package pipeline

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/reader"
	"github.com/wick/wick/pipeline/internal/recipe"
	"github.com/wick/wick/tokenizer"
)

// Tagger finds the entities in texts, as transformers' token-classification pipeline does with the strategy "first":
// a word has the label of its first token, and neighbouring words join as their labels' B- and I- say.
//
// It reads a long text in overlapping windows, which it batches as an [Embedder] does texts. A token has its label
// from the window in which it is furthest from the edge, so an entity may run from one window into the next.
type Tagger struct {
	*encoderTask
	route *reader.Route
	// splitsWords says that the tokenizer finds the words, as BERT's does. Otherwise white space parts them.
	splitsWords bool
}

// Entity is a part of a text that has a label.
type Entity struct {
	Text  string  `json:"text"`
	Label string  `json:"label"` // without B- or I-
	Score float32 `json:"score"` // the mean of its words' probabilities
	Start int     `json:"start"` // in bytes
	End   int     `json:"end"`
}

// Tagging is what a [Tagger] makes of a text.
type Tagging struct {
	Entities []Entity `json:"entities"` // in order
	Tokens   int      `json:"tokens"`   // those that the model read, in all the windows
}

// OpenTagger opens a token classifier by its hub name, folder or file, downloading what it needs.
func OpenTagger(ctx context.Context, name string, opts ...Option) (*Tagger, error) {
	return open(ctx, name, opts, func(r *resources) (*Tagger, error) {
		if hasHead(r.config, spanHead) {
			return nil, invalid("%s answers questions; to tag texts, choose a model that was fine-tuned for that", name)
		}
		return startTagger(openEncoder(ctx, r, recipe.Tagging))
	})
}

// NewTagger returns a tagger for a model of your own, whose weights are on dev.
func NewTagger(model models.TokenClassifier, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option,
) (*Tagger, error) {
	return startTagger(ownEncoder(model, tok, dev, recipe.Tagging, opts))
}

func startTagger(r *encoderTask, err error) (*Tagger, error) {
	if err != nil {
		return nil, err
	}
	if len(r.reader.Info.Labels) == 0 {
		return nil, invalid("the model has no labels")
	}
	route, err := r.reader.Route("", "")
	return &Tagger{r, route, slices.Equal(r.Tokenizer().Encode("a,b"), r.Tokenizer().Encode("a , b"))}, err
}

// Tag returns the entities of each text, in order. Words with the label "O" belong to none.
func (t *Tagger) Tag(ctx context.Context, texts []string) ([]Tagging, error) {
	documents, err := t.route.ReadDocuments(ctx, nil, texts, reader.Layout{Share: 0.5, Overlap: 64, Span: 1})
	if err != nil {
		return nil, err
	}
	results := make([]Tagging, len(documents))
	for i, d := range documents {
		results[i] = Tagging{Entities: joinWords(d.Text, t.labelWords(d)), Tokens: d.Read}
	}
	return results, nil
}

// labelWords returns each word with the model's own label, and without its text.
func (t *Tagger) labelWords(d reader.Document) (words []Entity) {
	labels, windows := t.reader.Info.Labels, d.Windows
	for i, token := range d.Offsets {
		if len(windows) > 1 && i >= (windows[1].First+windows[0].End)/2 {
			windows = windows[1:]
		}
		if i > 0 && t.continuesWord(d, i) {
			words[len(words)-1].End = token.End
			continue
		}
		scores := softmax(windows[0].Logits[(i-windows[0].First)*len(labels):][:len(labels)])
		best := slices.Index(scores, slices.Max(scores))
		words = append(words, Entity{Label: labels[best], Score: scores[best], Start: token.Start, End: token.End})
	}
	return words
}

func (t *Tagger) continuesWord(d reader.Document, token int) bool {
	if t.splitsWords {
		return d.Offsets[token].Word == d.Offsets[token-1].Word
	}
	start := d.Offsets[token].Start
	before, _ := utf8.DecodeLastRuneInString(d.Text[:start])
	first, _ := utf8.DecodeRuneInString(d.Text[start:])
	return start > 0 && !unicode.IsSpace(before) && !unicode.IsSpace(first)
}

// joinWords starts an entity where the kind of label changes, and at each B-.
func joinWords(text string, words []Entity) []Entity {
	kind := func(word Entity) string { return strings.TrimPrefix(strings.TrimPrefix(word.Label, "B-"), "I-") }
	entities := []Entity{}
	for len(words) > 0 {
		e, n := words[0], 1
		for ; n < len(words) && kind(words[n]) == kind(e) && !strings.HasPrefix(words[n].Label, "B-"); n++ {
			e.Score, e.End = e.Score+words[n].Score, words[n].End
		}
		if _, after, found := strings.Cut(e.Label, "-"); found {
			e.Label = after
		}
		e.Score, words = e.Score/float32(n), words[n:]
		if e.Text, e.Start, e.End = excerpt(text, e.Start, e.End); e.Label != "O" && e.Text != "" {
			entities = append(entities, e)
		}
	}
	return entities
}

// excerpt returns a part of a text without the white space around it, which some tokens include, and where it then is.
func excerpt(text string, start, end int) (_ string, _, _ int) {
	part := strings.TrimLeftFunc(text[start:end], unicode.IsSpace)
	start, part = end-len(part), strings.TrimRightFunc(part, unicode.IsSpace)
	return part, start, start + len(part)
}
