package speech

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/models"
	"github.com/wick/wick/tokenizer"
)

// Rules are the parts of a checkpoint's generation_config.json that govern transcription.
type Rules struct {
	Multilingual        bool  `json:"is_multilingual"`
	Suppress            []int `json:"suppress_tokens"`             // never written: symbols, and most special tokens
	MaxInitialTimestamp int   `json:"max_initial_timestamp_index"` // the latest start of a window's first segment
}

// DefaultRules returns the rules of a model that states none.
func DefaultRules(info models.SpeechInfo) Rules {
	const englishOnlyVocabulary = 51864
	return Rules{Multilingual: info.VocabSize != englishOnlyVocabulary, MaxInitialTimestamp: 50}
}

// A vocabulary knows Whisper's special tokens. Text comes before end, and timestamps from firstTimestamp on.
type vocabulary struct {
	Rules
	end, start, translate, transcribe, previous, noSpeech, firstTimestamp int

	languages map[string]int // by code; empty unless the model is multilingual
}

func newVocabulary(tok *tokenizer.Tokenizer, size int, rules Rules) (*vocabulary, error) {
	var missing []string
	find := func(name string) int {
		id, ok := tok.ID(name)
		if !ok || id >= size {
			missing = append(missing, name)
		}
		return id
	}
	v := &vocabulary{
		Rules: rules, end: find("<|endoftext|>"), start: find("<|startoftranscript|>"), translate: find("<|translate|>"),
		transcribe: find("<|transcribe|>"), previous: find("<|startofprev|>"), firstTimestamp: find("<|notimestamps|>") + 1,
		languages: map[string]int{},
	}
	v.noSpeech = v.firstTimestamp - 2 // it has had two names
	if len(missing) > 0 {
		return nil, fmt.Errorf("the model's vocabulary lacks Whisper's %s", strings.Join(missing, ", "))
	}
	if v.end > v.noSpeech || v.firstTimestamp >= size || v.MaxInitialTimestamp < 0 {
		return nil, fmt.Errorf("the model's vocabulary of %d tokens does not end with Whisper's timestamps", size)
	}
	for id := v.start + 1; rules.Multilingual && id < v.translate; id++ {
		v.languages[strings.Trim(tok.Token(id), "<|>")] = id
	}
	v.Suppress = slices.DeleteFunc(slices.Clone(v.Suppress), func(id int) bool { return id < 0 || id >= size })
	return v, nil
}

// Languages returns the codes of the languages that the model knows, sorted.
func (v *vocabulary) Languages() []string {
	if len(v.languages) == 0 {
		return []string{"en"}
	}
	return slices.Sorted(maps.Keys(v.languages))
}

func (v *vocabulary) isTimestamp(id int) bool { return id >= v.firstTimestamp }

// mask forbids the tokens that cannot follow those written, as transformers does. Each segment is a timestamp, text
// and a timestamp, and time never runs backwards.
func (v *vocabulary) mask(logits []float32, written []int) {
	words, times := logits[:v.firstTimestamp], logits[v.firstTimestamp:]
	for _, id := range v.Suppress {
		logits[id] = never
	}
	words[v.firstTimestamp-1] = never // <|notimestamps|>

	n := len(written)
	switch {
	case n == 0:
		forbid(words)
		forbid(times[min(v.MaxInitialTimestamp, len(times)-1)+1:])
	case !v.isTimestamp(written[n-1]): // within a segment, which must not be empty
		for _, id := range slices.Backward(written) {
			if v.isTimestamp(id) {
				forbid(times[:id-v.firstTimestamp+1])
				break
			}
		}
	case n == 1 || v.isTimestamp(written[n-2]): // a segment has opened
		forbid(times)
	default: // a segment has closed
		forbid(words[:v.end])
		forbid(times[:written[n-1]-v.firstTimestamp])
	}

	// Neighbouring timestamps split their probability, so they compete with text as one.
	if logSumExp(times) > float64(largest(words)) {
		forbid(words)
	}
}

var never = float32(math.Inf(-1))

func forbid(logits []float32) {
	for i := range logits {
		logits[i] = never
	}
}

// largest ignores NaN, which makes it several times as fast as slices.Max.
func largest(logits []float32) float32 {
	top := never
	for _, v := range logits {
		if v > top {
			top = v
		}
	}
	return top
}

func logSumExp(logits []float32) float64 {
	const negligible = 20 // even 50,000 such terms add only 1e-4
	top, sum := largest(logits), 0.0
	for _, v := range logits {
		if v > top-negligible {
			sum += math.Exp(float64(v - top))
		}
	}
	return float64(top) + math.Log(sum)
}
