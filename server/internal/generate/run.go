package generate

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/catalog"
	"github.com/wick/wick/tokenizer"
)

// A Service is all that a protocol needs of the server.
type Service struct {
	Models *catalog.Catalog
	Bodies *api.Bodies
	// KeepThoughts leaves a model's thoughts in the text of its answers.
	KeepThoughts bool
}

// A Run is a request that has its place with a model, which it must leave.
type Run struct {
	*catalog.Model
	Generator *pipeline.Generator
	Tokenizer *tokenizer.Tokenizer
	Usage     Usage
	Warnings  []string // on the keywords of schemas that are not enforced, from the first piece on

	request *Request
	prompts []pipeline.Input
	options options
	header  http.Header
}

// Usage counts the tokens of the answers that have finished. A prompt counts once.
type Usage struct {
	Prompt, Cached    int // the second is a part of the first
	Answer, Reasoning int // likewise
}

// Start finds a request's model, and waits until that is loaded.
func (s *Service) Start(ctx context.Context, out *api.Response, request *Request) (*Run, error) {
	r := &Run{request: request, prompts: request.Prompts, header: out.Header()}
	r.options = request.options(r.warn)
	if request.Messages != nil {
		messages, err := conversation(ctx, request.Messages)
		if err != nil {
			return nil, err
		}
		r.prompts = []pipeline.Input{pipeline.ChatInput(messages)}
		r.options = append(r.options, pipeline.SplitReasoning(!s.KeepThoughts))
	}
	var err error
	if r.Model, r.Generator, err = catalog.Enter[*pipeline.Generator](ctx, s.Models, request.Model); err != nil {
		return nil, err
	}
	if request.MaxTokens == nil && request.UsualMax > 0 && !r.Generator.HasEncoder() {
		r.options = append(r.options, pipeline.MaxTokens(request.UsualMax))
	}
	if err := checkVision(ctx, r.Generator, request.FirstImage()); err != nil {
		r.Leave()
		return nil, err
	}
	r.KeepAlive(request.KeepAlive)
	r.Tokenizer = r.Generator.Tokenizer()
	return r, nil
}

// warn reports a dropped keyword. Proxies allow a response 4 KiB of headers, so only the first few go there.
func (r *Run) warn(note string) {
	const inHeaders, inAll = 8, 64
	note = fmt.Sprintf("not enforced: %.200s", note)
	if len(r.Warnings) == inAll || slices.Contains(r.Warnings, note) {
		return
	}
	if r.Warnings = append(r.Warnings, note); len(r.Warnings) <= inHeaders {
		r.header.Add("X-Schema-Warning", note)
	}
}

// WithoutTemplate makes the prompt the plain texts of the conversation, a line apart.
func (r *Run) WithoutTemplate() {
	var parts []Part
	for _, m := range r.request.Messages {
		parts = append(parts, m.Parts...)
	}
	r.prompts = []pipeline.Input{pipeline.TextInput(JoinText(parts))}
}

// PromptIDs returns the tokens that the model reads for one of the request's prompts.
func (r *Run) PromptIDs(ctx context.Context, prompt int) ([]int, error) {
	ids, err := r.Generator.PromptIDs(ctx, r.prompts[prompt], r.options...)
	if err != nil || len(r.request.Context) == 0 {
		return ids, err
	}
	if opening := r.Tokenizer.Encode(""); len(opening) > 0 && ids[0] == opening[0] {
		ids = ids[1:] // The context has it.
	}
	return slices.Concat(r.request.Context, ids), nil
}

// Pieces yields the pieces of all the answers, as [pipeline.Generator.Answers] does, and counts them. An answer of no
// tokens has one piece, with only its Finish.
func (r *Run) Pieces(ctx context.Context) iter.Seq2[pipeline.Piece, error] {
	answers := max(r.request.Answers, 1)
	return func(yield func(pipeline.Piece, error) bool) {
		for piece, err := range r.generate(ctx, answers) {
			if err == nil {
				r.count(piece, piece.Index%answers == 0)
			}
			if !yield(piece, err) {
				return
			}
		}
	}
}

func (r *Run) generate(ctx context.Context, answers int) iter.Seq2[pipeline.Piece, error] {
	if r.request.asksForNothing() {
		return r.emptyAnswers(ctx, answers)
	}
	if len(r.request.Context) == 0 {
		return r.Generator.Answers(ctx, r.prompts, answers, r.options...)
	}
	ids, err := r.PromptIDs(ctx, 0)
	if err != nil {
		return func(yield func(pipeline.Piece, error) bool) { yield(pipeline.Piece{}, err) }
	}
	return r.Generator.GenerateIDs(ctx, ids, r.options...)
}

func (r *Run) emptyAnswers(ctx context.Context, answers int) iter.Seq2[pipeline.Piece, error] {
	return func(yield func(pipeline.Piece, error) bool) {
		for prompt := range r.prompts {
			ids, err := r.PromptIDs(ctx, prompt)
			finish := &pipeline.Finish{Reason: pipeline.FinishLength, PromptIDs: ids}
			for i := range answers {
				if !yield(pipeline.Piece{Index: prompt*answers + i, Finish: finish}, err) || err != nil {
					return
				}
			}
		}
	}
}

func (r *Run) count(piece pipeline.Piece, withPrompt bool) {
	if !r.request.asksForNothing() {
		r.CountTokens("generated", 1)
	}
	finish := piece.Finish
	if finish == nil {
		return
	}
	r.Usage.Answer += finish.AnswerTokens
	r.Usage.Reasoning += finish.ReasoningTokens
	if !withPrompt {
		return
	}
	r.Usage.Prompt += len(finish.PromptIDs)
	r.Usage.Cached += finish.CachedTokens
	r.CountTokens("prompt", len(finish.PromptIDs))
	if r.CountTokens("cached", finish.CachedTokens); finish.AnswerTokens > 0 {
		r.ObserveFirstToken(finish.FirstToken)
	}
}

// Count returns the number of tokens in a request's prompt.
func (s *Service) Count(ctx context.Context, out *api.Response, request *Request) (int, error) {
	run, err := s.Start(ctx, out, request)
	if err != nil {
		return 0, err
	}
	defer run.Leave()
	ids, err := run.PromptIDs(ctx, 0)
	return len(ids), err
}
