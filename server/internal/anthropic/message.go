package anthropic

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

func (s service) message(out *api.Response, r *http.Request) error {
	var request messageRequest
	if err := s.Bodies.ReadJSON(out, r, dialect, &request); err != nil {
		return err
	}
	run, err := s.Start(r.Context(), out, &request.request)
	if err != nil {
		return err
	}
	defer run.Leave()

	w := &writer{request: &request, out: out, content: []object{}}
	w.message = object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": run.Name,
		"content": w.content, "stop_reason": nil, "stop_sequence": nil,
	}
	if request.Stream { // The first event has the length of the prompt, which the answer tells only at its end.
		ids, err := run.PromptIDs(r.Context(), 0)
		if err != nil {
			return err
		}
		w.message["usage"] = describeUsage(generate.Usage{Prompt: len(ids)})
	}
	finish, err := run.Blocks(r.Context(), w)
	if err != nil {
		return err
	}
	return w.finish(finish, run.Usage)
}

// A writer builds a message block by block, and sends the events if it is streamed.
type writer struct {
	request *messageRequest
	out     *api.Response
	message object
	content []object // the blocks that have ended
}

func (w *writer) event(name string, fields object) error {
	if !w.request.Stream {
		return nil
	}
	fields["type"] = name
	return w.out.NamedEvent(name, fields)
}

func (w *writer) blockEvent(b *generate.Block, name string, fields object) error {
	if w.hides(b) {
		return nil
	}
	fields["index"] = len(w.content)
	return w.event("content_block_"+name, fields)
}

// hides reports whether a block is the thoughts of a model that was asked not to think, or not to show it.
func (w *writer) hides(b *generate.Block) bool {
	unwanted := w.request.request.Effort == "none" || w.request.Thinking.Display == "omitted"
	return b.Kind == generate.Thoughts && unwanted
}

func (w *writer) Start() error { return w.event("message_start", object{"message": w.message}) }

func (w *writer) Begin(b *generate.Block) error {
	return w.blockEvent(b, "start", object{"content_block": describeBlock(b)})
}

func (w *writer) Add(b *generate.Block, text string, _ []generate.LogProb) error {
	delta := object{"type": "text_delta", "text": text}
	switch b.Kind {
	case generate.Thoughts:
		delta = object{"type": "thinking_delta", "thinking": text}
	case generate.Call:
		delta = object{"type": "input_json_delta", "partial_json": text}
	}
	return w.blockEvent(b, "delta", object{"delta": delta})
}

// signature stands where Anthropic vouches for thoughts. Clients do not send back those that have none.
const signature = "unsigned"

func (w *writer) End(b *generate.Block) error {
	if w.hides(b) {
		return nil
	}
	whole := describeBlock(b)
	if b.Kind == generate.Thoughts {
		whole["signature"] = signature
		delta := object{"type": "signature_delta", "signature": signature}
		if err := w.blockEvent(b, "delta", object{"delta": delta}); err != nil {
			return err
		}
	}
	err := w.blockEvent(b, "stop", object{})
	w.content = append(w.content, whole)
	return err
}

func describeBlock(b *generate.Block) object {
	switch text := b.Text.String(); b.Kind {
	case generate.Thoughts:
		return object{"type": "thinking", "thinking": text, "signature": ""}
	case generate.Call:
		return object{"type": "tool_use", "id": b.ID, "name": b.Name, "input": arguments(text)}
	default:
		return object{"type": "text", "text": text}
	}
}

// arguments returns an empty object for those that were cut short.
func arguments(text string) json.RawMessage {
	if !json.Valid([]byte(text)) {
		text = "{}"
	}
	return json.RawMessage(text)
}

var stopReasons = map[pipeline.FinishReason]string{
	pipeline.FinishStop: "end_turn", pipeline.FinishLength: "max_tokens", pipeline.FinishToolCalls: "tool_use",
}

func (w *writer) finish(finish pipeline.Finish, used generate.Usage) error {
	stop := object{"stop_reason": stopReasons[finish.Reason], "stop_sequence": nil}
	if finish.Reason == pipeline.FinishStop && finish.StopText != "" {
		stop = object{"stop_reason": "stop_sequence", "stop_sequence": finish.StopText}
	}
	if !w.request.Stream {
		maps.Copy(w.message, stop)
		w.message["content"], w.message["usage"] = w.content, describeUsage(used)
		return w.out.JSON(w.message)
	}
	if err := w.event("message_delta", object{"delta": stop, "usage": describeUsage(used)}); err != nil {
		return err
	}
	return w.event("message_stop", object{})
}

// describeUsage counts as Anthropic does: cached tokens are not among the input's.
func describeUsage(used generate.Usage) object {
	return object{
		"input_tokens": used.Prompt - used.Cached, "cache_read_input_tokens": used.Cached,
		"cache_creation_input_tokens": 0, "output_tokens": used.Answer,
	}
}
