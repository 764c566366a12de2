package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/wick/wick/internal/tokenizerfile"
)

// Parse builds a tokenizer from the contents of a Hugging Face tokenizer.json. A component that it does not
// implement is refused by name, with an error that wraps [errors.ErrUnsupported].
func Parse(tokenizerJSON []byte) (*Tokenizer, error) {
	file, err := tokenizerfile.Parse(tokenizerJSON)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return build(file)
}

// Load builds the tokenizer that transformers' AutoTokenizer builds from a model's files: tokenizer.json or, without
// it, vocab.txt, vocab.json with merges.txt, or a SentencePiece model, as changed by tokenizer_config.json,
// special_tokens_map.json, added_tokens.json and the model type in config.json.
//
// readFile must give an error that matches [io/fs.ErrNotExist] for a file that the model lacks. overrides, which may
// be nil, replace keys of tokenizer_config.json.
func Load(readFile func(name string) ([]byte, error), overrides map[string]json.RawMessage) (*Tokenizer, error) {
	settings, err := tokenizerfile.ReadSettings(readFile, overrides)
	if err != nil {
		return nil, err
	}
	file, err := settings.File()
	if err != nil {
		return nil, err
	}
	return build(file)
}

func build(file *tokenizerfile.File) (*Tokenizer, error) {
	t := &Tokenizer{specialAsText: file.SplitSpecialTokens, keepsEnd: file.KeepsEnd, tightens: file.CleanUpSpaces}
	if err := t.setUp(file); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Source, err)
	}
	return t, nil
}

func (t *Tokenizer) setUp(file *tokenizerfile.File) error {
	normalize, normalizeErr := decodeStage[normalizerDef](file.Normalizer)
	split, splitErr := decodeStage[splitterDef](file.PreTokenizer)
	frame, frameErr := decodeStage[frameDef](file.PostProcessor)
	spell, spellErr := decodeStage[spellingDef](file.Decoder)
	err := cmp.Or(normalizeErr, splitErr, frameErr, spellErr)
	if err != nil {
		return err
	}
	if t.vocab, t.model, err = buildModel(&file.Model); err != nil {
		return err
	}
	if t.normalizers, err = normalize.build(); err != nil {
		return err
	}
	if t.splitters, err = split.build(); err != nil {
		return err
	}
	t.losses.known = true
	t.losses.addNormalizer(normalize)
	t.losses.addSplitter(split)
	if err = t.addTokens(file.Added); err != nil {
		return err
	}
	t.setUpInfilling(file.Infilling)
	t.single, t.pair = bareFrames()
	if err = frame.apply(t); err != nil {
		return err
	}
	t.spelling, err = spell.build()
	return err
}

// decodeStage returns nil for a stage that is null or absent.
func decodeStage[Def any](section json.RawMessage) (def *Def, err error) {
	if section != nil {
		err = json.Unmarshal(section, &def)
	}
	return def, err
}

// An unsupportedError refuses a component by name.
type unsupportedError struct{ kind, name string }

func (e unsupportedError) Error() string {
	return fmt.Sprintf("the %s %q is not supported", e.kind, e.name)
}

func (unsupportedError) Unwrap() error { return errors.ErrUnsupported }
