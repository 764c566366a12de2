package speech

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/tokenizer"
)

func TestWordsAreGroupedAsInTransformers(t *testing.T) {
	var cases []struct {
		IDs    []int
		Spaced bool
		Words  []string
	}
	if err := json.Unmarshal(must(os.ReadFile(recordings+"groupings.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	tok := must(tokenizer.Parse(must(os.ReadFile("../../../weights/tiny-whisper-turbo/tokenizer.json"))))
	r := &Recognizer{Config: Config{Tokenizer: tok}, vocabulary: must(newVocabulary(tok, tok.Size(), Rules{}))}
	for _, c := range cases {
		var got []string
		for _, word := range groupWords(r.characters(span{tokens: c.IDs}), c.Spaced) {
			got = append(got, word.text)
		}
		if !slices.Equal(got, c.Words) {
			t.Errorf("got %q, want %q", got, c.Words)
		}
	}
}

// With so few frames, the filter reaches past both ends and the path has fewer columns than rows.
func TestWordsOfTheShortestSounds(t *testing.T) {
	r := tinyRecognizer(t)
	features := r.mel.Compute(readClip("chirps.flac"))
	for _, held := range []int{1, 3 * timestampSamples, 4 * timestampSamples, 60 * timestampSamples} {
		w := &window{recording: r.newRecording(Request{}), features: features, held: held, last: true}
		w.request.Temperatures = []float64{0}
		must(0, w.transcribeWindows(t.Context(), w))
		ends := w.tokenEnds(w.best)
		if len(ends) != len(w.best.tokens) || !slices.IsSorted(ends) || ends[0] != 0 || slices.Max(ends) >= held {
			t.Errorf("%d samples: the tokens end at %v", held, ends)
		}
	}
}
