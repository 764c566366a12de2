package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/internal/langcode"
	"github.com/wick/wick/pipeline/internal/ctc"
	"github.com/wick/wick/pipeline/internal/speech"
)

func openCTC(ctx context.Context, r *resources) (*Transcriber, error) {
	c := ctc.Config{Features: ctc.DefaultFeatures(), Device: r.device, Life: r.life}
	model, err := ctcModels.load(ctx, r,
		func(ctx context.Context) (err error) {
			c.Alphabet, err = ctc.ReadAlphabet(func(name string, into any) error { return r.readJSON(ctx, name, into) })
			return err
		},
		func(ctx context.Context) error {
			file, err := r.readFeatureSettings(ctx, &c.Features)
			return cmp.Or(err, r.inFile(file, c.Features.Check()))
		},
	)
	if err != nil {
		return nil, err
	}
	c.Model = model
	recognizer, err := ctc.New(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
	}
	return &Transcriber{resources: r, ctc: recognizer}, nil
}

var languageCode = regexp.MustCompile(`^([a-z]{2,3})?$`)

// ctcRequest refuses what only a model that writes token by token can do.
func ctcRequest(r transcription) (speech.Request, error) {
	var refused string
	switch {
	case r.Translate:
		refused = "cannot translate"
	case strings.TrimSpace(r.hint) != "":
		refused = "takes no hint or prompt"
	case r.Beams < 0 || r.Beams > 1:
		refused = "has no beam search"
	case slices.ContainsFunc(r.Temperatures, func(temperature float64) bool { return temperature != 0 }):
		refused = "takes no temperature but 0"
	}
	if refused != "" {
		return r.Request, invalid("a CTC model %s; leave that out, or use a Whisper model", refused)
	}
	code := langcode.Of(r.Language)
	if code == "auto" {
		code = ""
	}
	if !languageCode.MatchString(code) {
		return r.Request, invalid("there is no language %.40q; give a code such as en", r.Language)
	}
	r.Language = code
	return r.Request, nil
}
