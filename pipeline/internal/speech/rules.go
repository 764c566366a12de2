package speech

import (
	"fmt"
	"math"
	"time"

	"github.com/wick/wick/internal/langcode"
	"github.com/wick/wick/pipeline/internal/beam"
	"github.com/wick/wick/pipeline/internal/sample"
)

// Rules are the parts of a checkpoint's generation_config.json that govern transcription. Each may be left out.
type Rules struct {
	// What a request asks for unless it says otherwise.
	Language string    `json:"language"`
	Task     string    `json:"task"`
	Forced   [][2]*int `json:"forced_decoder_ids"` // positions and ids: the older form of those two

	// The special tokens, which are otherwise found by name.
	Multilingual *bool          `json:"is_multilingual"`
	StartID      *int           `json:"decoder_start_token_id"`
	EndIDs       sample.IDs     `json:"eos_token_id"`
	PreviousID   *int           `json:"prev_sot_token_id"`
	NoTimestamps *int           `json:"no_timestamps_token_id"`
	LanguageIDs  map[string]int `json:"lang_to_id"`
	TaskIDs      map[string]int `json:"task_to_id"`

	// How tokens are chosen.
	sample.Rules
	RepetitionPenalty   float64       `json:"repetition_penalty"`
	TopK                int           `json:"top_k"`
	TopP                float64       `json:"top_p"`
	MinP                float64       `json:"min_p"`
	MaxInitialTimestamp *int          `json:"max_initial_timestamp_index"` // the latest start of a window's first segment
	SumTimestamps       *bool         `json:"_detect_timestamp_from_logprob"`
	ConditionOnPrevious bool          `json:"condition_on_prev_tokens"`
	Search              beam.Settings `json:"-"` // its width, length penalty and stopping

	// Where a window's text ends.
	MaxNewTokens int           `json:"max_new_tokens"`
	MaxLength    int           `json:"-"`
	MaxTime      time.Duration `json:"-"`
	StopStrings  []string      `json:"-"`

	// When an attempt fails.
	MinLogProb     *float64 `json:"logprob_threshold"`
	MaxNoSpeech    *float64 `json:"no_speech_threshold"`
	MaxCompression *float64 `json:"compression_ratio_threshold"` // of the tokens' ids, not of their text

	// How words are timed.
	AlignmentHeads [][2]int `json:"alignment_heads"` // layers, and heads in them
	FilterWidth    *int     `json:"-"`
}

// DefaultRules returns the rules of a model that has no generation_config.json.
func DefaultRules() Rules {
	return Rules{MaxInitialTimestamp: new(50), Search: beam.Settings{Width: 1, LengthPenalty: 1}}
}

func (r *Rules) check() error {
	for _, setting := range []struct {
		key         string
		value, most float64
	}{
		{"repetition_penalty", r.RepetitionPenalty, math.Inf(1)},
		{"top_p", r.TopP, 1},
		{"min_p", r.MinP, 1},
		{"max_new_tokens", float64(r.MaxNewTokens), math.Inf(1)},
		{"max_initial_timestamp_index", float64(valueOr(r.MaxInitialTimestamp, 0)), math.Inf(1)},
	} {
		if setting.value < 0 || setting.value > setting.most {
			return fmt.Errorf("%s is %v, which is outside 0 to %v", setting.key, setting.value, setting.most)
		}
	}
	if r.Task != "" && r.Task != "transcribe" && r.Task != "translate" {
		return fmt.Errorf("task is %.40q, and must be transcribe or translate", r.Task)
	}
	return nil
}

// maxTokens returns how many tokens may follow a prompt. transformers counts max_length from the prompt's end, for
// a prompt of up to half the context.
func (r *Recognizer) maxTokens(prompt int) int {
	room := r.info.ContextLength - prompt
	switch {
	case r.Rules.MaxNewTokens > 0:
		return min(room, r.Rules.MaxNewTokens)
	case r.Rules.MaxLength > 0:
		return max(min(room, r.Rules.MaxLength-max(prompt-r.MaxPrompt(), 0)), 1)
	}
	return room
}

// MaxPrompt returns the most tokens of text that may come before a window.
func (r *Recognizer) MaxPrompt() int { return r.info.ContextLength/2 - 1 }

// Defaults returns the language, if any, and the task that the model's settings give a request. As in transformers,
// forced_decoder_ids count only while nothing else names either.
func (r *Recognizer) Defaults(namesEither bool) (language string, translate bool) {
	if namesEither || r.Rules.Language != "" || r.Rules.Task != "" {
		return langcode.Of(r.Rules.Language), r.Rules.Task == "translate" && len(r.languages) > 0
	}
	return r.forcedLanguage, r.forcedTranslate
}

func valueOr[T any](stated *T, otherwise T) T {
	if stated == nil {
		return otherwise
	}
	return *stated
}
