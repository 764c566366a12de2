package server

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
)

// An outcome is what must not change when a request is repeated.
type outcome struct {
	text    string
	numbers []float64
}

// soakRequest sends one of a fixed mix of requests. Those that generate share parts of their prompts.
func (s *testServer) soakRequest(ctx context.Context, kind int) (got outcome, err error) {
	text := strings.Repeat("the wind and the ships, ", kind%7*2) + fmt.Sprint("night ", kind)
	chat := openai.ChatCompletionNewParams{Model: "tiny-llama", Messages: asking(text), MaxTokens: openai.Int(int64(4 + kind%9)), Logprobs: openai.Bool(true)}
	switch kind % 5 {
	case 0:
		reply, err := s.client.Embeddings.New(ctx, openai.EmbeddingNewParams{Input: openai.EmbeddingNewParamsInputUnion{OfString: openai.String(text)}})
		if err != nil {
			return got, err
		}
		return outcome{numbers: reply.Data[0].Embedding}, nil
	case 1:
		reply, err := s.client.Completions.New(ctx, openai.CompletionNewParams{
			Model: "tiny-mistral", Prompt: openai.CompletionNewParamsPromptUnion{OfString: openai.String(text)},
			MaxTokens: openai.Int(6), Logprobs: openai.Int(0), N: openai.Int(2), Temperature: openai.Float(0.3), Seed: openai.Int(1),
		})
		if err != nil {
			return got, err
		}
		return outcome{reply.Choices[0].Text + reply.Choices[1].Text, reply.Choices[1].Logprobs.TokenLogprobs}, nil
	case 2:
		reply, err := s.client.Chat.Completions.New(ctx, chat)
		if err != nil {
			return got, err
		}
		return outcome{reply.Choices[0].Message.Content, logProbsOf(reply.Choices[0].Logprobs.Content)}, nil
	case 3:
		chat.ResponseFormat.OfJSONObject = &openai.ResponseFormatJSONObjectParam{}
	}
	stream := s.client.Chat.Completions.NewStreaming(ctx, chat)
	defer stream.Close()
	for stream.Next() {
		choice := stream.Current().Choices[0]
		got = outcome{got.text + choice.Delta.Content, append(got.numbers, logProbsOf(choice.Logprobs.Content)...)}
	}
	return got, stream.Err()
}

// abandon starts a long answer, and hangs up while it is waiting, reading its prompt or streaming.
func (s *testServer) abandon(ctx context.Context, random *rand.Rand) reply {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(20000))*time.Microsecond)
	defer cancel()
	prompt := strings.Repeat("the wind and the ships, ", random.IntN(20)) + fmt.Sprint(random.Int())
	return s.call(ctx, chatRoute, fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}], "ignore_eos": true, "stream": %v}`, prompt, random.IntN(2) == 0))
}

func TestSoak(t *testing.T) {
	const kinds, clients, rounds, perRound = 40, 10, 4, 500
	names := []string{"tiny-llama", "tiny-mistral", "tiny-bert"}
	alone, s := serve(t, nil, names...), serve(t, nil, names...)
	var want [kinds]outcome
	for kind := range want {
		want[kind] = must(alone.soakRequest(t.Context(), kind))
	}
	alone.http.CloseIdleConnections()
	idle := runtime.NumGoroutine()

	var heaps []int
	var answered, abandoned atomic.Int32
	for round := range rounds {
		var wg sync.WaitGroup
		for client := range clients {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), uint64(client)))
				for i := range perRound / clients {
					if (i+client)%5 == 0 {
						if got := s.abandon(t.Context(), random); got.status > 200 || strings.Contains(got.body, "[DONE]") {
							t.Errorf("an abandoned request got %+v", got)
						}
						abandoned.Add(1)
						continue
					}
					kind := random.IntN(kinds)
					if got, err := s.soakRequest(t.Context(), kind); err != nil || got.text != want[kind].text || !near(got.numbers, want[kind].numbers) {
						t.Errorf("request %d: got %+v and %v, want %+v", kind, got, err, want[kind])
					}
					answered.Add(1)
				}
			})
		}
		wg.Wait()
		eventually(t, "the goroutines have gone", func() bool {
			s.http.CloseIdleConnections()
			return runtime.NumGoroutine() <= idle
		})
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties the sync.Pools.
		runtime.ReadMemStats(&memory)
		heaps = append(heaps, int(memory.HeapAlloc)>>10)
	}
	t.Logf("%d answered, %d abandoned; KiB of heap after each round: %v", answered.Load(), abandoned.Load(), heaps)
	if heaps[rounds-1] > heaps[0]+2048 {
		t.Errorf("the heap grows: %v KiB", heaps)
	}
}
