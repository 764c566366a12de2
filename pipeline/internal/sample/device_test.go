package sample

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

// choose gives each draw an equal part of the logits.
func choose(dev *device.Device, logits []float32, draws []backend.Draw) []backend.Choice {
	choices := make([]backend.Choice, len(draws))
	tensor.Within(dev, func(scope tensor.Place) {
		backend.SampleTensor(choices, tensor.FromSlice(scope, logits, len(draws), len(logits)/len(draws)), draws)
	})
	return choices
}

// Each token takes a stretch of the points as long as its probability. The test tries both ends of the longer ones.
func TestSimulatedSamplingHasTheDistributionsOfTransformers(t *testing.T) {
	dev := cudasim.Open(t)
	const margin, likely = 1e-5, 0.01
	for _, c := range readDistributions(t, "testdata/sampling.json") {
		order := make([]int, len(c.Want))
		for id := range order {
			order[id] = id
		}
		if c.TopK > 0 && c.TopK < len(order) {
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(c.Want[b], c.Want[a]) })
		}
		var draws []backend.Draw
		var want []int
		draw, start := New(c.Settings, c.Prompt).AppendDraws(nil, nil)[0], 0.0
		for _, id := range order {
			if p := c.Want[id]; p >= likely {
				for _, draw.Point = range []float64{start + margin, start + p - margin} {
					draws, want = append(draws, draw), append(want, id)
				}
			}
			start += c.Want[id]
		}
		for i, choice := range choose(dev, slices.Repeat(c.Logits, len(draws)), draws) {
			if int(choice.ID) != want[i] {
				t.Errorf("%+v: the point %v gives token %d, want %d", c.Settings, draws[i].Point, choice.ID, want[i])
			}
		}
	}
}

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func randomSettings(random *rand.Rand, vocab int) Settings {
	s := Settings{
		Temperature: pick(random, 0, 1e-35, 1e-4, 0.7, 0.7, 1, 1, 2.5, math.MaxFloat32),
		TopK:        pick(random, 0, 0, 0, 1, 2, 40, 700, backend.SortedTop+1, vocab, math.MaxInt),
		TopP:        pick(random, 1, 1, 0, 1e-4, 0.51, 0.93), MinP: pick(random, 0, 0, 0, 0.05, 1),
		RepetitionPenalty: pick(random, 1, 1, 1.3, 0.5), FrequencyPenalty: pick(random, 0, 0, 1.5, -0.5),
		PresencePenalty: pick(random, 0, 0, 0.8), Seed: random.Uint64(),
	}
	for _, id := range random.Perm(vocab)[:min(vocab-1, pick(random, 0, 3))] {
		s.Bias = append(s.Bias, Token{id, pick(random, 4, -2, negativeInfinity)})
	}
	if vocab > 100 {
		s.StopIDs = []int{3}
		s.Rules = pick(random, Rules{}, Rules{}, Rules{NoRepeatNGram: 1}, Rules{NoRepeatNGram: 2, MinNewTokens: new(2)},
			Rules{Suppress: []int{0, -5, vocab, 1<<32 + 1}, BeginSuppress: []int{1}, BadWords: [][]int{{1, 2}, {2, 1}}})
	}
	return s
}

// randomLogits are flat or peaked, and some have many ties or many impossible tokens.
func randomLogits(random *rand.Rand, vocab int) []float32 {
	logits := make([]float32, vocab)
	spread, tied, possible := pick(random, 1.0, 3, 8), random.IntN(3) == 0, pick(random, 1, 1, 0.01)
	for id := range logits {
		logit := spread * random.NormFloat64()
		if id < 4 { // The rules name these.
			logit += 2 * spread
		}
		if tied {
			logit = math.Round(logit)
		}
		if logits[id] = float32(logit); id >= 16 && random.Float64() > possible {
			logits[id] = negativeInfinity
		}
	}
	return logits
}

// The host chooses an answer. The device then gets its first token alone, and the others as a draft.
func TestSimulatedSamplingChoosesAsTheHostDoes(t *testing.T) {
	dev, random := cudasim.Open(t), rand.New(rand.NewPCG(5, 6))
	const length = 4
	for _, c := range []struct{ vocab, cases int }{{1, 3}, {7, 60}, {333, 100}, {2050, 30}, {50257, 4}} {
		vocab := c.vocab
		for range c.cases {
			settings, logits := randomSettings(random, vocab), randomLogits(random, vocab)
			prompt := []int{argMax(logits), random.IntN(vocab), random.IntN(vocab)}
			host, want := New(settings, prompt), make([]int, length)
			for i := range want {
				var err error
				if want[i], err = host.Next(logits); err != nil {
					t.Fatal(err)
				}
			}
			sampler := New(settings, prompt)
			got := []int{int(choose(dev, logits, sampler.AppendDraws(nil, nil))[0].ID)}
			if err := sampler.Accept(got[0]); err != nil {
				t.Fatal(err)
			}
			for _, choice := range choose(dev, slices.Repeat(logits, length-1), sampler.AppendDraws(nil, want[1:length-1])) {
				got = append(got, int(choice.ID))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d logits, %+v: got %v, and the host gives %v", vocab, settings, got, want)
			}
		}
	}
}

func TestSimulatedSamplingReportsTheModelsOwnLogProbs(t *testing.T) {
	dev, random := cudasim.Open(t), rand.New(rand.NewPCG(7, 8))
	for _, vocab := range slices.Repeat([]int{7, 333, 9000}, 5) {
		logits := randomLogits(random, vocab)
		draws := New(randomSettings(random, vocab), []int{argMax(logits)}).AppendDraws(nil, nil)
		draws[0].LogProbs, draws[0].Top = true, backend.MostTop
		choice, top := choose(dev, logits, draws)[0], Top(nil, logits, backend.MostTop)
		total := 0.0
		for _, logit := range logits {
			total += math.Exp(float64(logit))
		}
		check := func(got backend.Scored, id int) {
			if want := float64(logits[id]) - math.Log(total); int(got.ID) != id || !(math.Abs(float64(got.Value)-want) < 1e-5) {
				t.Errorf("%d logits: got %v, want %d at %v", vocab, got, id, want)
			}
		}
		check(choice.Scored, int(choice.ID))
		for i, got := range choice.Top {
			if i < len(top) {
				check(got, top[i].ID)
			} else if got.ID != backend.NoToken {
				t.Errorf("got %v after all %d possible tokens", got, len(top))
			}
		}
	}
}

func TestSimulatedSamplingRefusesBadLogits(t *testing.T) {
	dev, nan, infinity := cudasim.Open(t), float32(math.NaN()), -negativeInfinity
	for _, c := range []struct {
		logits []float32
		want   error
	}{
		{[]float32{1, 2, nan}, ErrNotFinite},
		{[]float32{1, -nan, 2}, ErrNotFinite},
		{[]float32{infinity, 2, 3}, ErrNotFinite},
		{[]float32{-infinity, -infinity}, ErrNotFinite},
		{[]float32{1, -infinity}, ErrNoneAllowed},
		{[]float32{1, -infinity, -math.MaxFloat32}, nil},
	} {
		for _, temperature := range []float64{0, 1} {
			settings := plain(temperature)
			settings.Bias = []Token{{0, negativeInfinity}}
			sampler := New(settings, nil)
			if err := sampler.Accept(int(choose(dev, c.logits, sampler.AppendDraws(nil, nil))[0].ID)); !errors.Is(err, c.want) {
				t.Errorf("%v at temperature %v: got the error %v, want %v", c.logits, temperature, err, c.want)
			}
		}
	}
}
