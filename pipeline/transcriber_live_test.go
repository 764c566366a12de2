package pipeline_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// A whistle is a word of a language in which a pitch stands for a letter. It lasts 0.25 s, of 0.4.
func whistle(letter byte) []float32 {
	samples, bin := make([]float32, 6400), float64(letter-'a')+6
	for i := range 4000 {
		samples[i] = float32(math.Sin(math.Pi*float64(i)/4000) * math.Sin(2*math.Pi*37.24*(bin+1)*float64(i)/16000))
	}
	return samples
}

// A talk is sound, and the words in it with the times at which they end.
type talk struct {
	sound []float32
	words []string
	ends  []time.Duration
}

func (s talk) then(words, pauseSeconds int) talk {
	random := rand.New(rand.NewPCG(uint64(len(s.words)), 0))
	for range words {
		letter := byte('a' + random.IntN(20))
		s.ends = append(s.ends, time.Duration(len(s.sound)+4000)*time.Second/16000)
		s.sound, s.words = append(s.sound, whistle(letter)...), append(s.words, string(letter))
	}
	s.sound = append(s.sound, pause(pauseSeconds)...)
	return s
}

// An ear is a speech model for whistles. It mishears one that is cut off, as z, and never gets past a u.
type ear struct {
	scribe
	pass     time.Duration // that a window takes
	segment  int           // words between timestamps
	patience int           // words of a window after which it stops, if positive
	tires    bool          // it stops at the first pause after a word
	doubts   bool          // no word is likely enough to be taken at first hearing

	letters string
	ends    []int // in steps of 20 ms
	read    []int
}

func (e *ear) Encode(features *tensor.Tensor) *tensor.Tensor {
	time.Sleep(e.pass)
	e.windows, e.letters, e.ends = e.windows+1, "", nil
	levels, bins := tensor.ToSlice[float32](features.Max(0)), tensor.ToSlice[int](features.ArgMax(0))
	length := 0
	for frame, level := range append(levels, 0) {
		if length++; level > 0.5 {
			continue
		}
		if length > 22 {
			e.letters, e.ends = e.letters+string(rune('a'+bins[frame-12]-6)), append(e.ends, frame/2+2)
		} else if length > 3 {
			e.letters, e.ends = e.letters+"z", append(e.ends, frame/2+2)
		}
		length = 0
	}
	for i := 1; e.tires && i < len(e.letters); i++ {
		if e.ends[i]-e.ends[i-1] > 50 {
			e.letters = e.letters[:i]
		}
	}
	if strings.HasPrefix(e.letters, "u") {
		e.letters = strings.Repeat("u", 200)
	}
	if e.patience > 0 {
		e.letters = e.letters[:min(len(e.letters), e.patience)]
	}
	return features
}

func (e *ear) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	seq, size, zero := step.Sequences()[0], e.Info().VocabSize, e.tok.Size()
	e.read = append(e.read[:seq.Cache.Len()-seq.Tokens], tensor.ToSlice[int](ids)...)
	logits := slices.Repeat([]float32{-100}, (seq.Tokens-seq.SkipOutputs)*size)
	logits[0] = -50 // over the no-speech token
	next, last := logits[len(logits)-size:], e.read[len(e.read)-1]
	space := e.tok.Encode(" ")[0]
	words := len(slices.DeleteFunc(slices.Clone(e.read), func(id int) bool { return id >= 26 }))
	if words > 0 && words <= len(e.ends) {
		next[zero+min(e.ends[words-1], 1500)] = -10
	}
	switch {
	case len(e.read) == 1:
		next[e.id("en")] = 0
	case len(e.read) == 3:
		next[zero] = 0
	case words >= len(e.letters):
		next[e.id("endoftext")] = 0
	case last == space:
		if next[e.letters[words]-'a'] = 0; e.doubts {
			next['y'-'a'] = -1
		}
	case last < 26 && words%e.segment == 0:
		next[zero+e.ends[words-1]] = 0
	case last >= zero && e.read[len(e.read)-2] < 26:
		next[last] = 0
	default:
		next[space] = 0
	}
	return tensor.FromSlice(ids, logits)
}

// A speaker gives its sound no faster than it is spoken, then waits, and then ends with an error.
type speaker struct {
	rest  []float32
	until time.Time // when what it has given was over
	waits time.Duration
	end   error
}

func (*speaker) SampleRate() int { return 16000 }

func (s *speaker) Read(samples []float32) (int, error) {
	if len(s.rest) == 0 {
		time.Sleep(s.waits)
		return 0, s.end
	}
	n := copy(samples[:min(len(samples), 1600)], s.rest)
	s.rest, s.until = s.rest[n:], s.until.Add(time.Duration(n)*time.Second/16000)
	time.Sleep(time.Until(s.until))
	return n, nil
}

func (e *ear) open(t *testing.T) *pipeline.Transcriber {
	e.tok = succeed(tokenizer.Parse(succeed(os.ReadFile(tinyWhisper + "/tokenizer.json"))))
	cpu := succeed(device.Open("cpu", device.Threads(1))) // More would spin on a clock that stands still.
	transcriber := succeed(pipeline.NewTranscriber(e, e.tok, cpu))
	t.Cleanup(func() { transcriber.Close(); cpu.Close() })
	return transcriber
}

// delays listens in simulated time, requires the words that were said, and returns how late each came.
func (e *ear) delays(t *testing.T, said talk, waits time.Duration, end error) (delays []time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var heard []string
		var done time.Duration
		start, failure := time.Now(), io.EOF
		for piece, err := range e.open(t).Listen(t.Context(), &speaker{said.sound, start, waits, end}) {
			if err != nil {
				failure = err
				break
			}
			for word := range strings.FieldsSeq(piece.Text) {
				heard = append(heard, word)
				done = said.ends[min(len(heard), len(said.ends))-1]
				delays = append(delays, time.Since(start)-done)
			}
			if (piece.End-done).Abs() > 200*time.Millisecond || piece.Start > piece.End {
				t.Errorf("%q is dated %v to %v, and ended at %v", piece.Text, piece.Start, piece.End, done)
			}
		}
		if !slices.Equal(heard, said.words) || !errors.Is(failure, end) {
			t.Fatalf("heard %v\n said %v\nand then %v", heard, said.words, failure)
		}
	})
	return delays
}

func TestListeningLosesAndRepeatsNothing(t *testing.T) {
	said := talk{}.then(0, 3).then(70, 1).then(1, 1).then(7, 40).then(1, 3).then(4, 0)
	for name, c := range map[string]struct {
		ear
		latest time.Duration
	}{
		"sure words come at once":     {ear{pass: 800 * time.Millisecond, segment: 7}, 2300 * time.Millisecond},
		"others are heard twice":      {ear{pass: 800 * time.Millisecond, segment: 7, doubts: true}, 2500 * time.Millisecond},
		"without timestamps":          {ear{pass: 2 * time.Second, segment: 1000}, 5 * time.Second},
		"a model that stops early":    {ear{pass: time.Second, segment: 7, patience: 25}, 7 * time.Second},
		"one that stops at a pause":   {ear{pass: 600 * time.Millisecond, segment: 7, tires: true}, 3 * time.Second},
		"a slow machine keeps up":     {ear{pass: 8 * time.Second, segment: 7}, 17 * time.Second},
		"so does one that barely can": {ear{pass: 20 * time.Second, segment: 7}, 61 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			if delays := c.delays(t, said, 0, io.EOF); slices.Max(delays) > c.latest {
				t.Errorf("the words came after %v", delays)
			}
		})
	}
}

func TestListeningSparesTheModelSilence(t *testing.T) {
	e := &ear{segment: 7}
	if e.delays(t, talk{}.then(0, 35), 0, io.EOF); e.windows > 0 {
		t.Errorf("silence took %d passes", e.windows)
	}
	if e.delays(t, talk{}.then(1, 35), 0, io.EOF); e.windows > 2 {
		t.Errorf("a word and silence took %d passes", e.windows)
	}
}

func TestListeningWritesTheLastWord(t *testing.T) {
	e, said := &ear{segment: 7}, talk{}.then(5, 0)
	if delays := e.delays(t, said, time.Hour, io.EOF); delays[4] > 3*time.Second {
		t.Errorf("with a source that stalls, it came after %v", delays[4])
	}
	e.delays(t, said, 0, io.ErrClosedPipe)
}

func lastError(segments iter.Seq2[pipeline.Segment, error]) (last error) {
	for _, err := range segments {
		last = err
	}
	return last
}

func TestListeningReportsALoopAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		said, start := talk{}.then(5, 3), time.Now()
		said.sound = slices.Concat(whistle('u'), said.sound)
		said = said.then(3, 0)
		var warnings []string
		warn := pipeline.TranscribeWarnings(func(w pipeline.TranscriptWarning) { warnings = append(warnings, w.String()) })
		var pieces []string
		for piece, err := range new(ear{segment: 1000}).open(t).Listen(t.Context(), &speaker{said.sound, start, 0, io.EOF}, warn) {
			pieces = append(pieces, succeed(piece, err).Text)
		}
		text := strings.Join(pieces, "")
		if len(warnings) != 1 || !strings.Contains(warnings[0], "repeated itself") ||
			!strings.HasSuffix(text, "u "+strings.Join(said.words[5:], " ")) || len(text) > 100 {
			t.Errorf("got %q, with the warnings %q", text, warnings)
		}
	})
}

func TestListeningEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transcriber, sound := new(ear{segment: 7}).open(t), talk{}.then(200, 0).sound
		for range transcriber.Listen(t.Context(), audio.FromSamples(sound, 16000)) {
			break // and no goroutine is left, or the test fails
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for want, opt := range map[error]pipeline.TranscribeOption{
			context.DeadlineExceeded: pipeline.Language("en"), pipeline.ErrInvalidInput: pipeline.TranscribeBeams(2),
		} {
			last := lastError(transcriber.Listen(ctx, &speaker{rest: sound, until: time.Now()}, opt))
			if !errors.Is(last, want) {
				t.Errorf("got %v, want %v", last, want)
			}
		}
		time.Sleep(time.Second) // for the read in progress
	})
}
