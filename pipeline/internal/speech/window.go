package speech

import (
	"context"
	"errors"
	"slices"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
)

// A window is the decoder's state over up to 30 s of a recording.
type window struct {
	*recording
	features []float32
	held     int  // how many of its samples are sound; the rest is padding
	last     bool // no speech runs past its end: the recording ends in it, or was cut at a pause
	pause    int  // the length of that pause

	prefix []int // tokens that the answer must start with, which attempts then leave out

	memory   *tensor.Tensor // the encoder's output
	cache    *nn.Cache
	detected detection
	best     *attempt // so far
}

// transcribeWindows leaves each window with the first attempt that is accepted, or else the best. They are encoded one
// by one, and decoded in step, so that the same windows always share the same products.
func (r *recording) transcribeWindows(ctx context.Context, windows ...*window) (err error) {
	if err := r.slots.Acquire(ctx, int64(len(windows))); err != nil {
		return err
	}
	defer r.slots.Release(int64(len(windows)))
	for _, w := range windows {
		w.cache = nn.NewCache(r.KVDType)
		defer w.cache.Reset()
	}
	failure := tensor.Try(func() {
		for _, w := range windows {
			if err = ctx.Err(); err != nil {
				return
			}
			w.encode()
		}
		if err = r.detectLanguages(ctx, windows); err == nil {
			err = r.decodeWithFallback(ctx, windows)
		}
		for _, w := range windows {
			if err == nil && r.request.Words {
				w.timeWords(w.best)
			}
		}
	})
	return errors.Join(failure, err)
}

// encode sets the window's memory. That is outside every scope, because the scheduler's steps have their own.
func (w *window) encode() {
	w.memory = w.Model.Encode(tensor.FromSlice(w.Device, w.features, w.info.MelBins, w.info.Frames))
}

// decodeWithFallback decodes at each temperature in turn the windows that still need it.
func (r *recording) decodeWithFallback(ctx context.Context, windows []*window) error {
	for _, temperature := range r.request.Temperatures {
		attempts, jobs := make([]*attempt, len(windows)), make([]schedule.Job, len(windows))
		for i, w := range windows {
			attempts[i] = &attempt{language: r.language.update(w.detected).code, temperature: temperature}
			jobs[i] = w.decodeJob(attempts[i])
		}
		if err := r.completeAll(ctx, windows, jobs); err != nil {
			return err
		}
		var failed []*window
		for i, w := range windows {
			if w.weigh(attempts[i]); w.best.verdict == looping || w.best.verdict == improbable {
				failed = append(failed, w)
			}
		}
		if windows = failed; len(windows) == 0 {
			break
		}
	}
	return nil
}

// weigh gives an attempt its spans and its verdict, and keeps it if it is the best so far.
func (w *window) weigh(a *attempt) {
	a.compression = compression([]byte(w.text(a.tokens)))
	if w.best == nil && w.holdsNoSpeech(a) {
		w.best, a.verdict, a.done = a, speechless, w.held
		if !w.last && w.detected.prob < minLanguageProb {
			a.done -= w.held / 6 // heard again, since the tones or music may have outweighed the first words
		}
		return
	}
	if a.spans, a.done = w.split(a.tokens, w.features, w.held, w.last); w.pause > 0 && len(a.spans) > 0 {
		a.done = w.doneBeforePause(a)
	}
	if a.verdict = w.judge(a); w.best == nil || a.beats(w.best) {
		w.best = a
	}
}

// prompt returns what the decoder reads first, and how many tokens at its end state the task.
func (w *window) prompt(language string) (prompt []int, taskLength int) {
	task := []int{w.start}
	if id, multilingual := w.languages[language]; multilingual && w.request.Translate {
		task = append(task, id, w.translate)
	} else if multilingual {
		task = append(task, id, w.transcribe)
	}
	if before := w.textBefore(); len(before) > 0 {
		return slices.Concat([]int{w.previous}, before, task), len(task)
	}
	return task, len(task)
}

// text leaves out timestamps and other special tokens.
func (r *Recognizer) text(tokens []int) string {
	return r.Tokenizer.Decode(slices.DeleteFunc(slices.Clone(tokens), func(id int) bool { return id >= r.end }))
}
