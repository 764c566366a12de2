package llamacpp

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/loader/internal/gguf"
)

// recorded is what tests/reference/gguf_vocabularies.py had llama.cpp do. The keys lack tokenizerPrefix.
type recorded struct {
	Vocabularies []struct {
		Name, Text string
		Metadata   object
	}
	Cases []struct {
		Vocabulary, IDs string
		Changes         []object
	}
	Stops []struct {
		Metadata object
		Stops    []int
	}
}

func readRecorded(t *testing.T) (r recorded) {
	data, _ := os.ReadFile("testdata/vocabularies.json")
	if err := json.Unmarshal(data, &r); err != nil || len(r.Cases) == 0 || len(r.Stops) == 0 {
		t.Fatal(err)
	}
	return r
}

func withVocabulary(layers ...object) *Model {
	m := &Model{Metadata: gguf.Metadata{}}
	for _, keys := range layers {
		for key, value := range keys {
			m.Metadata[tokenizerPrefix+key] = fromJSON(value)
		}
	}
	return m
}

func fromJSON(value any) any {
	switch value := value.(type) {
	case float64:
		return uint32(value)
	case []any:
		var texts []string
		var numbers []int32
		data, _ := json.Marshal(value)
		if json.Unmarshal(data, &numbers) == nil {
			return numbers
		}
		_ = json.Unmarshal(data, &texts)
		return texts
	}
	return value
}

func TestEveryPreTokenizerMatchesLlamaCpp(t *testing.T) {
	r := readRecorded(t)
	for _, v := range r.Vocabularies {
		for _, c := range r.Cases {
			if c.Vocabulary != v.Name {
				continue
			}
			for _, changes := range c.Changes {
				tok, err := withVocabulary(v.Metadata, changes).Tokenizer()
				if err != nil {
					t.Errorf("%v: %v", changes, err)
				} else if got := strings.Trim(fmt.Sprint(tok.Encode(v.Text)), "[]"); got != c.IDs {
					t.Errorf("%v:\n got %s\nwant %s", changes, got, c.IDs)
				}
			}
		}
	}
}

func TestBPEWithSpaceMarksDecodes(t *testing.T) {
	marked := readRecorded(t).Vocabularies[1]
	for _, scheme := range []string{"never", "first"} {
		tok, err := withVocabulary(marked.Metadata, object{"pre": "sarvam-moe", "metaspace.prepend_scheme": scheme}).Tokenizer()
		if err != nil {
			t.Fatal(err)
		}
		if got := tok.Decode(tok.Encode(marked.Text)); got != marked.Text {
			t.Errorf("%s: got %q", scheme, got)
		}
	}
}

func TestStopTokensMatchLlamaCpp(t *testing.T) {
	for _, c := range readRecorded(t).Stops {
		config, err := withVocabulary(object{"eos_token_id": 2.0}, c.Metadata).generationConfig()
		if got, _ := config["eos_token_id"].([]int); err != nil || !slices.Equal(got, c.Stops) {
			t.Errorf("%v: got %v, want %v; error %v", c.Metadata, got, c.Stops, err)
		}
	}
}

func TestTheEndOfATurnIsOneTokenWhateverItsType(t *testing.T) {
	m := sampleModel("llama")
	m.Metadata[tokenizerPrefix+"token_type"] = []int32{2, 3, 3, 1, 1, 1, 1, 1, 1}
	if tok, err := m.Tokenizer(); err != nil || !slices.Equal(tok.Encode("a<|eot_id|>"), []int{1, 7, 8}) {
		t.Errorf("error %v, or other ids", err)
	}
}

func TestOneSeparatorBetweenAPair(t *testing.T) {
	m := sampleModel("bert")
	for key, value := range (gguf.Metadata{"model": "t5", "eos_token_id": uint32(2), "add_sep_token": false}) {
		m.Metadata[tokenizerPrefix+key] = value
	}
	if tok, err := m.Tokenizer(); err != nil || !slices.Equal(tok.EncodePair("a", "b").IDs, []int{4, 2, 5, 2}) {
		t.Errorf("error %v, or other ids", err)
	}
}
