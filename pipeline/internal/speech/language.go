package speech

import (
	"context"
	"math"

	"github.com/wick/wick/pipeline/internal/schedule"
)

// A detection is the language that the model hears in a window.
type detection struct {
	code   string
	prob   float64 // among the languages
	weight float64 // the probability that somebody speaks, and speaks it
}

// A detection of this weight settles the language of a recording. Until one comes, the weightiest so far stands in.
const settledWeight = 0.5

// update returns the language to go by once a further window has been heard.
func (d detection) update(heard detection) detection {
	if d.code == "" || d.weight < settledWeight && heard.weight > d.weight {
		return heard
	}
	return d
}

// detectLanguages sets what is detected in each window.
func (r *Recognizer) detectLanguages(ctx context.Context, windows []*window) error {
	codes := r.Languages()
	jobs := make([]schedule.Job, len(windows))
	for i, w := range windows {
		w.detected = detection{codes[0], 1, 1}
		jobs[i] = schedule.Job{Prompt: []int{r.start}, Next: func(logits []float32) (id int, done bool, err error) {
			w.detected = r.likeliestLanguage(logits)
			return 0, true, nil
		}}
	}
	if len(codes) == 1 {
		return nil
	}
	return r.completeAll(ctx, windows, jobs)
}

// likeliestLanguage reads the logits that follow the start of a transcript.
func (r *Recognizer) likeliestLanguage(logits []float32) detection {
	codes := r.Languages()
	scores, best := make([]float32, len(codes)), 0
	for i, code := range codes {
		if scores[i] = logits[r.languages[code]]; scores[i] > scores[best] {
			best = i
		}
	}
	prob := probability(scores, best)
	return detection{codes[best], prob, prob * (1 - probability(logits, r.noSpeech))}
}

func probability(logits []float32, id int) float64 {
	return math.Exp(float64(logits[id]) - logSumExp(logits))
}
