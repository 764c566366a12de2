package speech

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/internal/langcode"
	"github.com/wick/wick/tokenizer"
)

// A vocabulary knows Whisper's special tokens. Text comes before end, and timestamps from firstTimestamp on.
type vocabulary struct {
	end, start, translate, transcribe, previous, noSpeech, firstTimestamp int

	ends      []int          // end, and any others that the rules name
	languages map[string]int // by code; empty unless the model is multilingual

	forcedLanguage  string
	forcedTranslate bool
}

func newVocabulary(tok *tokenizer.Tokenizer, size int, rules Rules) (*vocabulary, error) {
	var missing []string
	find := func(name, key string, stated *int) int {
		id, ok := tok.ID(name)
		if stated != nil {
			id, ok, name = *stated, true, fmt.Sprintf("%s (%d in %s)", name, *stated, key)
		}
		if !ok || id < 0 || id >= size {
			missing = append(missing, name)
		}
		return id
	}
	task := func(name string) int {
		if id, stated := rules.TaskIDs[name]; stated {
			return find("<|"+name+"|>", "task_to_id", &id)
		}
		return find("<|"+name+"|>", "", nil)
	}
	v := &vocabulary{
		end:            find("<|endoftext|>", "", nil),
		start:          find("<|startoftranscript|>", "decoder_start_token_id", rules.StartID),
		translate:      task("translate"),
		transcribe:     task("transcribe"),
		previous:       find("<|startofprev|>", "prev_sot_token_id", rules.PreviousID),
		firstTimestamp: find("<|notimestamps|>", "no_timestamps_token_id", rules.NoTimestamps) + 1,
		languages:      map[string]int{},
	}
	v.noSpeech = v.firstTimestamp - 2 // it has had two names
	v.ends = slices.Compact(slices.Sorted(slices.Values(append([]int{v.end}, rules.EndIDs...))))

	const englishOnlySize = 51864
	if valueOr(rules.Multilingual, size != englishOnlySize) {
		for name, id := range rules.LanguageIDs {
			v.languages[strings.ToLower(strings.Trim(name, "<|>"))] = find(name, "lang_to_id", &id)
		}
		for id := v.start + 1; len(missing)+len(rules.LanguageIDs) == 0 && id < v.translate; id++ {
			v.languages[strings.Trim(tok.Token(id), "<|>")] = id
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the model's vocabulary lacks Whisper's %s", strings.Join(missing, ", "))
	}
	if v.end > v.noSpeech || v.firstTimestamp >= size {
		return nil, fmt.Errorf("the model's vocabulary of %d tokens does not end with Whisper's timestamps", size)
	}
	if rules.Language != "" && !slices.Contains(v.Languages(), langcode.Of(rules.Language)) {
		return nil, fmt.Errorf("the model's settings name the language %.40q, which it does not know", rules.Language)
	}
	if rules.Language != "" || rules.Task != "" {
		return v, nil
	}
	return v, v.readForced(rules.Forced)
}

// readForced finds a language and a task among the tokens that the model's settings put after the start.
func (v *vocabulary) readForced(forced [][2]*int) error {
	codes := v.Languages()
	for _, pair := range forced {
		id := valueOr(pair[1], v.transcribe) // null asks for nothing
		language := slices.IndexFunc(codes, func(code string) bool { return v.languages[code] == id })
		switch {
		case len(v.languages) == 0, id == v.transcribe, id == v.firstTimestamp-1:
		case id == v.translate:
			v.forcedTranslate = true
		case language >= 0:
			v.forcedLanguage = codes[language]
		default:
			return fmt.Errorf("forced_decoder_ids holds the token %d, and only a language and a task are supported", id)
		}
	}
	return nil
}

// Languages returns the codes of the languages that the model knows, sorted.
func (v *vocabulary) Languages() []string {
	if len(v.languages) == 0 {
		return []string{"en"}
	}
	return slices.Sorted(maps.Keys(v.languages))
}

func (v *vocabulary) isTimestamp(id int) bool { return id >= v.firstTimestamp }
