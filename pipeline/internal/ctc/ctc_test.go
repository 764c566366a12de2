package ctc

import (
	"encoding/json"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/pipeline/internal/speech"
	"github.com/wick/wick/tensor"
)

const symbols, hop = "_|abc", 160

// A speller reads each frame's id from its first sample. It is deaf at a chunk's edges, and if it jitters, it hears
// every other chunk a frame late.
type speller struct {
	jitters bool
	lengths []int
}

func (*speller) Info() models.CTCInfo {
	return models.CTCInfo{VocabSize: len(symbols), Hop: hop, Span: hop}
}

func (s *speller) Forward(x *tensor.Tensor) *tensor.Tensor {
	samples, late := tensor.ToSlice[int](x), 0
	if s.lengths = append(s.lengths, len(samples)); s.jitters {
		late = len(s.lengths) % 2
	}
	frames := len(samples) / hop
	logits := make([]float32, frames*len(symbols))
	for i := 10; i < frames-10; i++ {
		logits[i*len(symbols)+samples[(i-late)*hop]] = 9
	}
	return tensor.FromSlice(x, logits)
}

func alphabetOf(files map[string]string) (*Alphabet, error) {
	return ReadAlphabet(func(name string, into any) error {
		if files[name] == "" {
			return fs.ErrNotExist
		}
		return json.Unmarshal([]byte(files[name]), into)
	})
}

// dictation returns two minutes of frames as sound, and their text.
func dictation(spaced bool) (sound []float32, text string) {
	random, frames := rand.New(rand.NewPCG(1, 1)), strings.Repeat("_", 20)
	for len(frames) < 6000 {
		if text == "" || spaced {
			text += " "
		}
		for range 1 + random.IntN(8) {
			letter := string(symbols[2+random.IntN(3)])
			text, frames = text+letter, frames+strings.Repeat(letter, 1+random.IntN(2))+strings.Repeat("_", 1+random.IntN(4))
		}
		if spaced {
			frames += "||" + strings.Repeat("_", []int{0, 0, 0, 2, 30, 300}[random.IntN(6)])
		}
	}
	for _, symbol := range frames + strings.Repeat("_", 20) {
		sound = append(sound, slices.Repeat([]float32{float32(strings.IndexRune(symbols, symbol))}, hop)...)
	}
	return sound, text
}

func TestChunksLoseAndRepeatNoLetter(t *testing.T) {
	alphabet, _ := alphabetOf(map[string]string{"vocab.json": `{"<pad>": 0, "|": 1, "a": 2, "b": 3, "c": 4}`})
	for _, c := range []struct{ spaced, jitters, live bool }{
		{true, true, false}, {false, true, false}, {true, true, true}, {false, false, true},
	} {
		model := &speller{jitters: c.jitters}
		r, _ := New(Config{model, alphabet, Features{SampleRate: 8000}, device.CPU(), life.New(nil)})
		sound, want := dictation(c.spaced)
		var got string
		var end, done time.Duration
		request := speech.Request{Progress: func(d time.Duration) { done = d }}
		yield := func(s speech.Segment) bool {
			if s.Start < end || s.End <= s.Start {
				t.Errorf("%+v: %v to %v follows %v", c, s.Start, s.End, end)
			}
			got, end = got+s.Text, s.End
			return true
		}
		var err error
		if c.live {
			for l, rest := r.Listen(request, yield), sound; len(rest) > 0 && err == nil; {
				n := min(len(rest), 5001)
				err, rest = l.Hear(t.Context(), rest[:n], n == len(rest)), rest[n:]
			}
		} else {
			err = r.Transcribe(t.Context(), audio.FromSamples(sound, 8000), request, yield)
		}
		if got != want || err != nil || done != time.Duration(len(sound))*time.Second/8000 {
			t.Errorf("%+v: done at %v, with the error %v\ngot  %s\nwant %s", c, done, err, got, want)
		}
		if longest := slices.Max(model.lengths); longest > 20*8000 {
			t.Errorf("%+v: a chunk had %d samples", c, longest)
		}
	}
}

func TestAlphabetsAsTheyAreSaved(t *testing.T) {
	const vocabulary = `{"A": 0, "'": 1, "[PAD]": 2}`
	for want, files := range map[string]map[string]string{
		" A'<unk>": {"vocab.json": vocabulary, "special_tokens_map.json": `{"pad_token": {"content": "[PAD]"}}`},
		" a'<s>": {
			"vocab.json": vocabulary, "added_tokens.json": `{"<s>": 3}`,
			"tokenizer_config.json": `{"pad_token": "[PAD]", "do_lower_case": true, "target_lang": null}`,
		},
		" A'?": {
			"vocab.json":            `{"deu": {"B": 0}, "eng": ` + vocabulary + `}`,
			"tokenizer_config.json": `{"pad_token": "[PAD]", "unk_token": "?", "target_lang": "eng"}`,
		},
	} {
		a, err := alphabetOf(files)
		if err != nil || a.spell([]int{0, 1, 3}, true) != want || !a.isBlank(2) {
			t.Errorf("%q: got %+v and the error %v", want, a, err)
		}
	}
	for want, files := range map[string]map[string]string{
		"target_lang":     {"vocab.json": `{"eng": ` + vocabulary + `}`},
		"tokenizer_class": {"vocab.json": vocabulary, "tokenizer_config.json": `{"tokenizer_class": "BertTokenizer"}`},
	} {
		if _, err := alphabetOf(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one about %s", err, want)
		}
	}
}
