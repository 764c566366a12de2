package recipe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/wick/wick/internal/sentenceconfig"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tokenizer"
)

// Text says how texts become an encoder's input. The zero value cuts their ends at the encoder's limit.
type Text struct {
	// Source has the tokenizer.
	Source *loader.Checkpoint
	// Options are for every call of the tokenizer.
	Options []tokenizer.EncodeOption
	// MaxLength is the most tokens that are read, or 0 if the settings do not say.
	MaxLength int
	// TaskLengths replace MaxLength for some tasks, unless they are 0.
	TaskLengths map[string]int
	// KeepsEnd says that a text which is too long loses its start.
	KeepsEnd bool
	// Uncut says that a text which is too long is an error.
	Uncut bool
	// OneSegment says that the encoder is not told which text of a pair a token is from.
	OneSegment bool

	expandsQueries bool
}

// tokenizerSettings is the part of tokenizer_config.json that concerns the tasks.
type tokenizerSettings struct {
	MaxLength      float64  `json:"model_max_length"` // 1e30 when there is none
	OlderMaxLength float64  `json:"max_len"`
	Side           string   `json:"truncation_side"`
	PaddingSide    string   `json:"padding_side"`
	Inputs         []string `json:"model_input_names"`
	Class          string   `json:"tokenizer_class"`
}

// callSettings are the arguments of a call of transformers' tokenizer.
type callSettings struct {
	MaxLength     int    `json:"max_length"`
	Truncation    any    `json:"truncation"`
	Padding       any    `json:"padding"`
	PaddingSide   string `json:"padding_side"`
	Framed        bool   `json:"add_special_tokens"`
	SpecialAsText bool   `json:"split_special_tokens"`
	Segments      *bool  `json:"return_token_type_ids"`
}

func readText(ctx context.Context, c *loader.Checkpoint, config []byte, s transformerSettings) (t Text, err error) {
	var saved tokenizerSettings
	_ = json.Unmarshal(config, &struct {
		Class *string `json:"tokenizer_class"`
	}{&saved.Class}) // What is not a string names no class.
	if err := optional(readJSON(ctx, c, "tokenizer_config.json", &saved)); err != nil {
		return t, err
	}
	saved.MaxLength = cmp.Or(s.MaxLength, saved.MaxLength, saved.OlderMaxLength)
	call := callSettings{Truncation: true, Framed: true}
	err = cmp.Or(
		sentenceconfig.Decode(s.Tokenizer, &saved),
		sentenceconfig.Decode(merged(s.Processing.Text, s.Processing.Common), &call),
	)
	if err != nil {
		return t, fmt.Errorf("%s: sentence_bert_config.json: %w", c.Name(), err)
	}
	if saved.Side == "" {
		if saved.Side, err = truncationDirection(ctx, c); err != nil {
			return t, err
		}
	}

	t = Text{
		Source:         c,
		MaxLength:      cmp.Or(call.MaxLength, int(min(saved.MaxLength, math.MaxInt32))),
		KeepsEnd:       saved.Side == "left",
		OneSegment:     !*cmp.Or(call.Segments, new(saved.givesSegments())),
		expandsQueries: s.QueryExpansion != nil,
	}
	if call.MaxLength == 0 {
		t.TaskLengths = map[string]int{"query": s.QueryLength, "document": s.DocumentLength}
	}
	t.optionIf(t.KeepsEnd, tokenizer.KeepEnd())
	t.optionIf(s.Lowercase, tokenizer.Lowercase())
	t.optionIf(!call.Framed, tokenizer.WithoutSpecialTokens())
	t.optionIf(call.SpecialAsText, tokenizer.SpecialTokensAsText())
	switch {
	case saved.Side != "left" && saved.Side != "right":
		err = fmt.Errorf("the truncation_side must be left or right, not %q", saved.Side)
	case call.Padding == "max_length" && cmp.Or(call.PaddingSide, saved.PaddingSide) == "left":
		err = unsupported("padding to max_length on the left, which moves a text's positions")
	default:
		err = t.chooseTruncation(call.Truncation)
	}
	if err != nil {
		return t, fmt.Errorf("%s: %w", c.Name(), err)
	}
	return t, nil
}

func (t *Text) optionIf(applies bool, opt tokenizer.EncodeOption) {
	if applies {
		t.Options = append(t.Options, opt)
	}
}

func (t *Text) chooseTruncation(strategy any) error {
	switch strategy {
	case true, "longest_first":
	case "only_first":
		t.Options = append(t.Options, tokenizer.CutOnly(1))
	case "only_second":
		t.Options = append(t.Options, tokenizer.CutOnly(2))
	case nil, false, "do_not_truncate":
		t.Uncut, t.MaxLength, t.TaskLengths = true, 0, nil
	default:
		return fmt.Errorf("the truncation in processing_kwargs cannot be %v", strategy)
	}
	return nil
}

// withoutSegments matches the tokenizer classes that give no token_type_ids unless they are asked for.
var withoutSegments = regexp.MustCompile(
	`^(DistilBert|Roberta|XLMRoberta|Camembert|PreTrainedTokenizer|TokenizersBackend)`)

func (s tokenizerSettings) givesSegments() bool {
	if s.Inputs != nil {
		return slices.Contains(s.Inputs, "token_type_ids")
	}
	return !withoutSegments.MatchString(s.Class)
}

// truncationDirection returns the side that tokenizer.json cuts. It stops short of the vocabulary, which comes last.
func truncationDirection(ctx context.Context, c *loader.Checkpoint) (string, error) {
	data, err := c.ReadFile(ctx, "tokenizer.json")
	tokens := json.NewDecoder(bytes.NewReader(data))
	for _, _ = tokens.Token(); tokens.More(); {
		var value json.RawMessage
		key, _ := tokens.Token()
		if tokens.Decode(&value) != nil { // The tokenizer's own parser says what is wrong.
			break
		}
		if key == "truncation" {
			var truncation struct{ Direction string }
			if json.Unmarshal(value, &truncation) == nil && truncation.Direction == "Left" {
				return "left", nil
			}
			break
		}
	}
	return "right", optional(err)
}
