package ollama

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

func (s service) chat(out *api.Response, r *http.Request) error {
	var request chatRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	wrap := func(m message) object { return object{"message": m} }
	return s.answer(r.Context(), &writer{generation: &request.generation, out: out, wrap: wrap})
}

func (s service) generate(out *api.Response, r *http.Request) error {
	var request generateRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	w := &writer{generation: &request.generation, out: out, withContext: !request.Raw, wrap: func(m message) object {
		if m.Thinking == "" {
			return object{"response": m.Content}
		}
		return object{"response": m.Content, "thinking": m.Thinking}
	}}
	return s.answer(r.Context(), w)
}

// A writer sends an answer as lines of JSON or, unless it is streamed, as the last of them.
type writer struct {
	*generation
	out         *api.Response
	wrap        func(message) object // puts a message where the route has it
	withContext bool                 // the last line has all the tokens, for the next request to go on from

	run      *generate.Run
	ids      []int
	calls    []pipeline.ToolCall // which are sent once they are whole
	logProbs []generate.LogProb  // not yet sent
	text     []byte              // likewise
	thoughts []byte
	size     generate.Size
}

func (s service) answer(ctx context.Context, w *writer) (err error) {
	if w.request.Messages == nil && w.request.Prompts == nil {
		return s.loadOnly(ctx, w)
	}
	w.withContext = w.withContext && w.request.FirstImage() == nil // Its ids would not hold the images.
	began := time.Now()
	if w.run, err = s.Start(ctx, w.out, &w.request); err != nil {
		return err
	}
	defer w.run.Leave()
	err = w.write(ctx, began)
	if w.withContext && errors.Is(err, pipeline.ErrNoChatTemplate) { // As in Ollama, a base model continues the text.
		w.run.WithoutTemplate()
		err = w.write(ctx, began)
	}
	return err
}

func (w *writer) write(ctx context.Context, began time.Time) error {
	for piece, err := range w.run.Pieces(ctx) {
		if err == nil {
			err = w.add(piece)
		}
		if err != nil {
			return err
		}
		if piece.Finish != nil {
			return w.finish(piece.Finish, time.Since(began))
		}
	}
	return nil
}

// loadOnly answers a request without a prompt, which loads its model or, to be kept alive for no time, unloads it.
func (s service) loadOnly(ctx context.Context, w *writer) (err error) {
	reason := "load"
	if keep := w.request.KeepAlive; keep != nil && *keep == 0 {
		reason, err = "unload", s.Models.Unload(w.Model)
	} else {
		err = s.Models.Load(ctx, w.Model, keep)
	}
	if err != nil {
		return err
	}
	return w.send(object{"done": true, "done_reason": reason})
}

func (w *writer) isStreamed() bool { return w.Stream == nil || *w.Stream }

func (w *writer) add(piece pipeline.Piece) error {
	w.ids = append(w.ids, piece.Token.ID)
	w.text, w.thoughts = append(w.text, piece.Text...), append(w.thoughts, piece.Reasoning...)
	logProbs := w.run.LogProbs(piece)
	w.logProbs = append(w.logProbs, logProbs...)
	for _, delta := range piece.ToolCalls {
		if delta.Index == len(w.calls) {
			w.calls = append(w.calls, pipeline.ToolCall{ID: delta.ID, Name: delta.Name})
		}
		w.calls[delta.Index].Arguments = append(w.calls[delta.Index].Arguments, delta.Arguments...)
	}
	if !w.isStreamed() {
		return w.size.Add(len(piece.Text)+len(piece.Reasoning), len(logProbs)*(1+len(piece.Top)))
	}
	if calls := w.wholeCalls(piece.Finish); piece.Text != "" || piece.Reasoning != "" || calls != nil {
		return w.send(object{"done": false}, calls...)
	}
	return nil
}

// wholeCalls returns the calls of an answer that has finished. The protocol has no place for one that was cut short.
func (w *writer) wholeCalls(finish *pipeline.Finish) (calls []toolCall) {
	if finish == nil {
		return nil
	}
	for _, call := range w.calls {
		if json.Valid(call.Arguments) {
			whole := toolCall{ID: call.ID}
			whole.Function.Index, whole.Function.Name, whole.Function.Arguments = len(calls), call.Name, call.Arguments
			calls = append(calls, whole)
		}
	}
	w.calls = nil
	return calls
}

func (w *writer) finish(finish *pipeline.Finish, elapsed time.Duration) error {
	fields := object{
		"done": true, "done_reason": "stop", "total_duration": elapsed, "load_duration": w.run.LoadTime,
		"prompt_eval_count": len(finish.PromptIDs), "prompt_eval_cached_count": finish.CachedTokens,
		"prompt_eval_duration": finish.FirstToken,
		// Clients divide by the duration.
		"eval_count": finish.AnswerTokens, "eval_duration": max(1, finish.Elapsed-finish.FirstToken),
	}
	if finish.Reason == pipeline.FinishLength {
		fields["done_reason"] = "length"
	}
	if w.withContext {
		fields["context"] = slices.Concat(finish.PromptIDs, w.ids)
	}
	return w.send(fields, w.wholeCalls(finish)...)
}

// send writes a line with all that has not been sent yet.
func (w *writer) send(fields object, calls ...toolCall) error {
	m := message{Role: "assistant", Content: string(w.text), Thinking: string(w.thoughts), ToolCalls: calls}
	maps.Copy(fields, w.wrap(m))
	if fields["model"], fields["created_at"] = w.Model, time.Now().UTC(); w.Model == "" && w.run != nil {
		fields["model"] = w.run.Name
	}
	if len(w.logProbs) > 0 {
		fields["logprobs"] = w.logProbs
	}
	w.text, w.thoughts, w.logProbs = nil, nil, nil
	if w.isStreamed() {
		return w.out.Line(fields)
	}
	return w.out.JSON(fields)
}
