package sample

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/internal/backend"
)

func plain(temperature float64) Settings {
	return Settings{Temperature: temperature, TopP: 1, RepetitionPenalty: 1}
}

func TestDistributionsAreThoseOfTransformers(t *testing.T) {
	checkDistributions(t, "testdata/sampling.json")
	checkDistributions(t, "testdata/filters.json")
}

// A distribution is the one that transformers gives for some settings.
type distribution struct {
	Settings
	Logits []float32
	Prompt []int
	Want   []float64
}

func readDistributions(t *testing.T, path string) (cases []distribution) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func checkDistributions(t *testing.T, path string) {
	const draws = 8000
	for _, c := range readDistributions(t, path) {
		counts := make([]float64, len(c.Logits))
		for seed := range uint64(draws) {
			c.Seed = seed
			id, err := New(c.Settings, c.Prompt).Next(c.Logits)
			if err != nil {
				t.Fatal(err)
			}
			counts[id]++
		}
		for id, p := range c.Want {
			if deviation := math.Sqrt(draws * p * (1 - p)); math.Abs(counts[id]-draws*p) > 5*deviation {
				t.Errorf("%+v: token %d came %v times, want %.1f", c.Settings, id, counts[id], draws*p)
			}
		}
	}
}

func TestSelectionAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		values := make([]float32, 1+random.IntN(200))
		sorted := make([]Token, len(values))
		total := 0.0
		for i := range values {
			values[i] = float32(1 + random.IntN(40)) // with many ties
			sorted[i] = Token{i, values[i]}
			total += float64(values[i])
		}
		slices.SortStableFunc(sorted, func(a, b Token) int { return cmp.Compare(b.Value, a.Value) })
		k := random.IntN(len(values) + 1)
		if got := Top(nil, values, k); !slices.Equal(got, sorted[:k]) {
			t.Fatalf("top %d of %v: got %v", k, values, got)
		}
		if k > 0 && kthLargest(slices.Clone(values), k) != sorted[k-1].Value {
			t.Fatalf("value %d of %v is wrong", k, values)
		}
		mass := math.Floor(random.Float64() * total * 1.1)
		last := 0
		for sum := float64(sorted[0].Value); sum < mass && last+1 < len(sorted); sum += float64(sorted[last].Value) {
			last++
		}
		if got := nucleusEdge(values, mass); got != sorted[last].Value {
			t.Fatalf("the edge of mass %v in %v: got %v, want %v", mass, sorted, got, sorted[last].Value)
		}
	}
}

func TestALargeTopKKeepsTheLikeliest(t *testing.T) {
	logits, settings := make([]float32, 3*backend.SortedTop), plain(1000)
	for id := range logits {
		logits[id] = float32(id * 7 % len(logits))
	}
	settings.TopK = 2 * backend.SortedTop
	s, lowest := New(settings, nil), float32(len(logits))
	for range 500 {
		id, _ := s.Next(logits)
		lowest = min(lowest, logits[id])
	}
	if lowest < backend.SortedTop || lowest > backend.SortedTop+100 {
		t.Errorf("the lowest logit drawn is %v, and the lowest of the top k is %d", lowest, backend.SortedTop)
	}
}

func TestOneCandidateAlwaysStays(t *testing.T) {
	logits := []float32{3e38, negativeInfinity, -3e38, 3.1e38, 0}
	for _, change := range []func(*Settings){
		func(s *Settings) { s.Temperature = 0 },
		func(s *Settings) { s.Temperature = 1e-20 },
		func(s *Settings) { s.Temperature = 5e-324 },
		func(s *Settings) { s.TopP = 0 },
		func(s *Settings) { s.TopP, s.TopK = 0, 4 },
		func(s *Settings) { s.TopK = 1 },
		func(s *Settings) { s.MinP = 1 },
	} {
		settings := plain(1)
		change(&settings)
		if id, err := New(settings, nil).Next(logits); id != 3 || err != nil {
			t.Errorf("%+v: got %d, %v", settings, id, err)
		}
	}
}

func TestLogitsThatAreNotFinite(t *testing.T) {
	for _, bad := range []float32{float32(math.NaN()), float32(math.Inf(1))} {
		for at := range 70 {
			logits := make([]float32, 70)
			logits[at] = bad
			if _, err := New(plain(0), nil).Next(logits); !errors.Is(err, ErrNotFinite) {
				t.Fatalf("%v at %d: got %v", bad, at, err)
			}
		}
	}
}

func TestPenaltiesCountOnlyTheAnswer(t *testing.T) {
	settings := plain(0)
	settings.FrequencyPenalty, settings.PresencePenalty, settings.Bias = 1, 2, []Token{{2, negativeInfinity}}
	s := New(settings, []int{0, 0})
	var got []int
	for range 6 {
		id, _ := s.Next([]float32{10, 5.5, 20})
		got = append(got, id)
	}
	// Token 0 falls through 10, 7, 6, 5 and 4, and token 1 from 5.5 to 2.5.
	if want := []int{0, 0, 0, 1, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLookupDraftsWhatFollowedBefore(t *testing.T) {
	tokens := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5}
	var lookup Lookup
	for length, want := range [][]int{12: nil, 13: {4, 5}, 14: {5, 6, 7}, 15: {6, 7, 8}} {
		if got := lookup.Draft(tokens[:length], 3); !slices.Equal(got, want) {
			t.Errorf("after %v: got %v, want %v", tokens[:length], got, want)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	logits := make([]float32, 49152)
	for i := range logits {
		logits[i] = float32(random.NormFloat64() * 2.5)
	}
	for i := range 10 { // A trained model favours a few tokens.
		logits[random.IntN(len(logits))] = float32(20 - i)
	}
	for _, s := range []Settings{
		plain(0), plain(0.8),
		{Temperature: 0.8, TopK: 40, TopP: 0.9, RepetitionPenalty: 1.1},
		{Temperature: 1, TopP: 0.95, RepetitionPenalty: 1},
	} {
		b.Run(fmt.Sprintf("temperature=%v,k=%v,p=%v", s.Temperature, s.TopK, s.TopP), func(b *testing.B) {
			for sampler := New(s, nil); b.Loop(); {
				_, _ = sampler.Next(logits)
			}
		})
	}
	b.Run("log-probability", func(b *testing.B) {
		for b.Loop() {
			LogProb(logits, 0)
		}
	})
}
