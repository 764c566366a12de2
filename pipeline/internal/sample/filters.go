package sample

import (
	"cmp"
	"math"
	"slices"
)

// Filters narrow the tokens that a draw chooses among, by their entropy. Each is off outside the range from 0 to 1.
type Filters struct {
	TopH    float64 `json:"top_h"` // comes before top-k; the others come after min-p
	Typical float64 `json:"typical_p"`
	Epsilon float64 `json:"epsilon_cutoff"`
	Eta     float64 `json:"eta_cutoff"`
}

func isFraction(x float64) bool { return x > 0 && x < 1 }

func (f Filters) hasTopH() bool { return f.TopH > 0 && f.TopH <= 1 }

func (f Filters) anyAfterMinP() bool {
	return isFraction(f.Typical) || isFraction(f.Epsilon) || isFraction(f.Eta)
}

// topH returns how many of the likeliest tokens stay within that share of the entropy of the hundred likeliest.
func (s *Sampler) topH(logits []float32) int {
	s.candidates = Top(s.candidates, logits, 100)
	s.weigh(s.candidates[0].Value)
	total, entropy := summarize(s.candidates)
	allowance := s.Rules.TopH * entropy
	for i, c := range s.candidates {
		if allowance -= surprise(float64(c.Value) / total); allowance < -1e-9 {
			return max(1, i)
		}
	}
	return len(s.candidates)
}

// apply drops candidates, whose values are their weights.
func (f Filters) apply(candidates []Token) []Token {
	candidates = slices.DeleteFunc(candidates, func(c Token) bool { return c.Value == 0 })
	if isFraction(f.Typical) {
		candidates = typical(candidates, f.Typical)
	}
	if isFraction(f.Epsilon) {
		total, _ := summarize(candidates)
		candidates = cutOff(candidates, f.Epsilon*total)
	}
	if isFraction(f.Eta) {
		total, entropy := summarize(candidates)
		candidates = cutOff(candidates, min(f.Eta, math.Sqrt(f.Eta)*math.Exp(-entropy))*total)
	}
	return candidates
}

// typical keeps the fewest tokens whose information is nearest to the entropy and that add up to the given mass.
func typical(candidates []Token, mass float64) []Token {
	total, entropy := summarize(candidates)
	usual := float32(total * math.Exp(-entropy)) // the weight of a token whose information equals the entropy
	distance := func(c Token) float32 { return max(c.Value/usual, usual/c.Value) }
	slices.SortFunc(candidates, func(a, b Token) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), a.ID-b.ID)
	})
	kept := 0
	for mass *= total; kept < len(candidates) && mass > 0; kept++ {
		mass -= float64(candidates[kept].Value)
	}
	for kept < len(candidates) && distance(candidates[kept]) == distance(candidates[kept-1]) {
		kept++
	}
	return candidates[:kept]
}

// cutOff drops the candidates that are lighter than a weight, except the heaviest.
func cutOff(candidates []Token, weight float64) []Token {
	heaviest := slices.MaxFunc(candidates, func(a, b Token) int { return cmp.Compare(a.Value, b.Value) })
	weight = min(weight, float64(heaviest.Value))
	return slices.DeleteFunc(candidates, func(c Token) bool { return float64(c.Value) < weight })
}

// summarize returns the candidates' total weight, and the entropy of their distribution.
func summarize(candidates []Token) (total, entropy float64) {
	for _, c := range candidates {
		total += float64(c.Value)
	}
	for _, c := range candidates {
		entropy += surprise(float64(c.Value) / total)
	}
	return total, entropy
}

// surprise returns a probability's term of the entropy.
func surprise(p float64) float64 {
	if p == 0 {
		return 0
	}
	return -p * math.Log(p)
}
