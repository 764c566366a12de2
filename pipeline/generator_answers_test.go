package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
)

// answerIDs returns the ids of each of a request's answers.
func answerIDs(
	t *testing.T, g *pipeline.Generator, prompts []pipeline.Input, n int, opts ...pipeline.GenerateOption,
) [][]int {
	ids := make([][]int, len(prompts)*n)
	for piece, err := range g.Answers(t.Context(), prompts, n, opts...) {
		ids[piece.Index] = append(ids[piece.Index], succeed(piece, err).Token.ID)
	}
	return ids
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestEachAnswerIsWhatItWouldBeAlone(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama", pipeline.MaxBatch(4))
	prompts := []pipeline.Input{pipeline.TextInput("the wind"), pipeline.IDInput(randomIDs(0, 70))}
	opts := []pipeline.GenerateOption{
		pipeline.Temperature(1), pipeline.MaxTokens(20), pipeline.JSONSchema([]byte(`{"items": {"maxLength": 9}}`)),
	}
	for i, got := range answerIDs(t, g, prompts, 3, append(opts, pipeline.Seed(5))...) {
		want := answerIDs(t, g, prompts[i/3:][:1], 1, append(opts, pipeline.Seed(5+uint64(i%3)<<40))...)[0]
		if len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("answer %d is %v, and alone %v", i, got, want)
		}
	}
}

// counted is a template variable that reports each time that a template reads it in.
type counted func()

func (c counted) MarshalJSON() ([]byte, error) {
	c()
	return []byte("1"), nil
}

func TestARequestIsPreparedOnceAndCancelledWithIt(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama", pipeline.ChatTemplate("{% for i in range(loops) %}a{% endfor %}"))
	chat := []pipeline.Input{pipeline.ChatInput([]pipeline.Message{{Role: "user", Content: "a"}})}
	words := make([]string, 20_000)
	for i := range words {
		words[i] = fmt.Sprintf(`"w%d"`, i)
	}
	renders := 0
	opts := []pipeline.GenerateOption{
		pipeline.JSONSchema([]byte(`{"enum": [` + strings.Join(words, ",") + "]}")), pipeline.MaxTokens(1),
		pipeline.TemplateVariables(map[string]any{"loops": counted(func() { renders++ })}),
	}
	one := allocatedBy(func() { answerIDs(t, g, chat, 1, opts...) })
	many := allocatedBy(func() { answerIDs(t, g, chat, 128, opts...) })
	if renders != 2 || many > 2*one {
		t.Errorf("two requests took %d renders; one answer allocates %d bytes, and 128 allocate %d", renders, one, many)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancelling := pipeline.TemplateVariables(map[string]any{"loops": counted(cancel)})
	_, err := pipeline.Collect(g.Answers(ctx, chat, 16, cancelling))
	if !errors.Is(err, context.Canceled) || errors.Is(err, pipeline.ErrInvalidInput) {
		t.Errorf("cancelled while its template renders: got %v", err)
	}
}

func TestAPromptThatCannotFitIsNotEncoded(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama")
	prompts := slices.Repeat([]pipeline.Input{pipeline.TextInput(strings.Repeat("a", 2_000_000))}, 24)
	var err error
	allocated := allocatedBy(func() { _, err = pipeline.Collect(g.Answers(t.Context(), prompts, 1)) })
	if !errors.Is(err, pipeline.ErrTooLong) || allocated > 1<<20 {
		t.Errorf("got %v, after allocating %d bytes", err, allocated)
	}
}

func TestManyAnswersLeaveRoomForAnotherRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, model := openSpy(t, "tiny-llama")
		allowed := make(chan struct{})
		model.watch(func([]nn.Sequence) { <-allowed })
		defer close(allowed)
		go func() {
			_, _ = pipeline.Collect(g.Answers(t.Context(), []pipeline.Input{pipeline.IDInput([]int{20})}, 128))
		}()
		for range 5 {
			allowed <- struct{}{}
		}
		done := make(chan error, 1)
		go func() {
			_, err := complete(t, g, []int{21}, 4)
			done <- err
		}()
		for range 1 + 4 { // The step that has begun, and one for each token.
			synctest.Wait()
			allowed <- struct{}{}
		}
		if synctest.Wait(); len(done) == 0 || <-done != nil {
			t.Error("the small request has not been answered")
		}
	})
}

func TestAnswersPauseForAReaderThatIsFarBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, model := openSpy(t, "tiny-llama")
		computed, read := 0, 0
		model.watch(func(sequences []nn.Sequence) { computed += len(sequences) })
		const n, length = 16, 120 // 10 MB of log-probabilities
		prompts := []pipeline.Input{pipeline.IDInput([]int{20})}
		for _, err := range g.Answers(t.Context(), prompts, n, pipeline.MaxTokens(length), pipeline.LogProbs(320)) {
			if read = succeed(read+1, err); read > 1 {
				continue
			}
			if synctest.Wait(); computed > n*length*9/10 {
				t.Errorf("%d tokens were computed while the reader had taken one", computed)
			}
			succeed(complete(t, g, []int{21}, 3))
		}
		if read != n*length {
			t.Errorf("the reader got %d pieces", read)
		}
	})
}

func TestAnImpossibleAnswerIsTheCallersMistake(t *testing.T) {
	g, _ := openSpy(t, "tiny-llama")
	banned := map[int]float64{}
	for id := range g.Info().VocabSize {
		banned[id] = math.Inf(-1)
	}
	seven := g.Tokenizer().Encode("7")[0]
	noSeven := pipeline.LogitBias(map[int]float64{seven: -1e300})
	for cause, opts := range map[string][]pipeline.GenerateOption{
		"bans all that the model may write": {pipeline.LogitBias(banned)},
		"bans all that the schema allows":   {noSeven, pipeline.JSONSchema([]byte(`{"const": 17}`))},
		"other than a stop token":           {pipeline.StopIDs(seven), pipeline.JSONSchema([]byte(`{"const": 7}`))},
	} {
		_, err := complete(t, g, []int{20}, 9, opts...)
		if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
