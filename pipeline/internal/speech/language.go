package speech

import "math"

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

func (w *window) detectLanguage() detection {
	codes := w.Languages()
	if len(codes) == 1 {
		return detection{codes[0], 1, 1}
	}
	logits := w.forward([]int{w.start}, 1)
	scores, best := make([]float32, len(codes)), 0
	for i, code := range codes {
		if scores[i] = logits[w.languages[code]]; scores[i] > scores[best] {
			best = i
		}
	}
	prob := probability(scores, best)
	return detection{codes[best], prob, prob * (1 - probability(logits, w.noSpeech))}
}

func probability(logits []float32, id int) float64 {
	return math.Exp(float64(logits[id]) - logSumExp(logits))
}
