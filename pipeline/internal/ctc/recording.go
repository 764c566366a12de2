package ctc

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline/internal/live"
	"github.com/wick/wick/pipeline/internal/speech"
)

const (
	chunkLength = 20 * time.Second
	overlap     = 2 * time.Second        // that a chunk hears before and after its own words
	liveMargin  = 500 * time.Millisecond // after them, when the sound is live
	longestWord = 2 * time.Second        // past which a chunk hands over between two letters
	drift       = 3                      // frames, by which two chunks may disagree on a symbol's place

	phrasePause   = 400 * time.Millisecond // ends a segment
	longestPhrase = 7 * time.Second
)

// A recording is what one transcription carries from chunk to chunk.
type recording struct {
	*Recognizer
	request speech.Request
	yield   func(speech.Segment) bool
	isLive  bool

	samples     []float32 // the chunk
	offset      int64     // of the chunk, in samples
	from        int       // its first frame that has not been written
	atDelimiter bool      // that frame lies between two words

	phrase  speech.Segment // that is being gathered
	logProb float64        // the sum over its letters
}

func (r *Recognizer) newRecording(request speech.Request, yield func(speech.Segment) bool) *recording {
	chunk := make([]float32, 0, r.framesIn(chunkLength)*r.info.Hop)
	return &recording{Recognizer: r, request: request, yield: yield, samples: chunk}
}

// Transcribe passes each segment of sound, which must be at the model's rate, to yield until that returns false. Of the
// request it reads the language, which it only repeats, Words and Progress.
func (r *Recognizer) Transcribe(
	ctx context.Context, sound audio.Stream, request speech.Request, yield func(speech.Segment) bool,
) error {
	rec := r.newRecording(request, yield)
	for block := make([]float32, rec.Room()); ; {
		n, end := audio.Fill(sound, block[:rec.Room()])
		switch err := rec.Hear(ctx, block[:n], end != nil); {
		case errors.Is(err, live.ErrStop), err == nil && errors.Is(end, io.EOF):
			return nil
		case err != nil:
			return err
		case end != nil:
			return end
		}
	}
}

// Listen returns a listener that passes each piece of text to yield, until that returns false.
func (r *Recognizer) Listen(request speech.Request, yield func(speech.Segment) bool) live.Listener {
	rec := r.newRecording(request, yield)
	rec.isLive = true
	return rec
}

// Room implements [live.Listener].
func (r *recording) Room() int { return cap(r.samples) - len(r.samples) }

// Hear implements [live.Listener].
func (r *recording) Hear(ctx context.Context, samples []float32, flush bool) error {
	r.samples = append(r.samples, samples...)
	frames, err := r.score(ctx, r.samples)
	if err != nil {
		return err
	}
	from, to := r.resume(frames), len(frames)
	if r.atDelimiter = false; !flush {
		to, r.atDelimiter = r.handOver(frames, from)
	}
	if !r.write(frames, from, to) || (flush || r.isLive) && !r.endPhrase() {
		return live.ErrStop
	}

	done, dropped := len(r.samples), len(r.samples)
	if r.from = 0; !flush {
		r.from = min(to, r.framesIn(overlap))
		done, dropped = to*r.info.Hop, (to-r.from)*r.info.Hop
	}
	if r.request.Progress != nil {
		r.request.Progress(r.at(done))
	}
	r.samples, r.offset = slices.Delete(r.samples, 0, dropped), r.offset+int64(dropped)
	return nil
}

// resume returns the frame at which the chunk before left off.
func (r *recording) resume(frames []frame) int {
	for distance := 0; r.atDelimiter && distance <= drift; distance++ {
		for _, i := range []int{r.from + distance, r.from - distance} {
			if i >= 0 && i < len(frames) && r.Alphabet.isDelimiter(frames[i].id) {
				return i
			}
		}
	}
	return min(r.from, len(frames))
}

// handOver returns the frame from which the next chunk is to write, and whether that holds a delimiter.
func (r *recording) handOver(frames []frame, from int) (to int, atDelimiter bool) {
	last := len(frames) - 1 - r.framesIn(overlap)
	if r.isLive {
		last = len(frames) - 1 - r.framesIn(liveMargin)
	}
	first := last - r.framesIn(longestWord)
	for i := last; i >= max(first, from); i-- {
		if r.Alphabet.isDelimiter(frames[i].id) {
			return i, true
		}
	}
	if first <= from {
		return from, from < len(frames) && r.Alphabet.isDelimiter(frames[from].id)
	}
	blanks := 0
	for i := last; i >= first; i-- { // a pause, or a language without spaces
		if blanks++; !r.Alphabet.isBlank(frames[i].id) {
			blanks = 0
		} else if blanks == drift {
			return i + drift/2, false
		}
	}
	return last, false
}

// write adds the words of some frames to the phrase. It returns false if they are not wanted.
func (r *recording) write(frames []frame, from, to int) bool {
	before := from - 1
	for before >= 0 && r.Alphabet.isBlank(frames[before].id) {
		before--
	}
	w := word{spaced: before < 0 || r.Alphabet.isDelimiter(frames[before].id)}
	for i := from; i < to; i++ {
		switch f := frames[i]; {
		case r.Alphabet.isBlank(f.id):
		case r.Alphabet.isDelimiter(f.id):
			if !r.add(w) {
				return false
			}
			w = word{spaced: true}
		case i > 0 && frames[i-1].id == f.id:
			w.end = i + 1
		default:
			if len(w.ids) == 0 {
				w.start = i
			}
			w.ids, w.probs, w.end = append(w.ids, f.id), append(w.probs, f.prob), i+1
		}
	}
	return r.add(w)
}

// A word is the letters between two delimiters, and the frames that they span.
type word struct {
	ids        []int
	probs      []float64
	start, end int
	spaced     bool // it does not go on from the chunk before
}

func (r *recording) add(w word) bool {
	if len(w.ids) == 0 {
		return true
	}
	start, end := r.at(w.start*r.info.Hop), r.at(w.end*r.info.Hop)
	timed := speech.Word{Text: r.Alphabet.spell(w.ids, w.spaced), Start: start, End: end}
	p := &r.phrase
	if breaks := timed.Start-p.End >= phrasePause || timed.End-p.Start > longestPhrase; breaks && !r.endPhrase() {
		return false
	}
	if len(p.IDs) == 0 {
		p.Start, p.WindowStart = timed.Start, r.at(0)
	}
	for _, prob := range w.probs {
		timed.Probability, r.logProb = timed.Probability+prob/float64(len(w.probs)), r.logProb+math.Log(prob)
	}
	if p.End, p.Text, p.IDs = timed.End, p.Text+timed.Text, append(p.IDs, w.ids...); r.request.Words {
		p.Words = append(p.Words, timed)
	}
	return true
}

func (r *recording) endPhrase() bool {
	p := r.phrase
	p.Language, p.LogProb = r.request.Language, r.logProb/float64(len(p.IDs))
	r.phrase, r.logProb = speech.Segment{}, 0
	return len(p.IDs) == 0 || r.yield(p)
}

// at returns the time in the recording of one of the chunk's samples.
func (r *recording) at(sample int) time.Duration {
	seconds := float64(r.offset+int64(sample)) / float64(r.Features.SampleRate)
	return time.Duration(math.Round(seconds * float64(time.Second)))
}
