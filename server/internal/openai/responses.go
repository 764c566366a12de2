package openai

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type responder struct {
	*generate.Service
	recent recentItems
}

func (s *responder) read(out *api.Response, r *http.Request) (*responseRequest, error) {
	request := new(responseRequest)
	if err := s.Bodies.ReadJSON(out, r, dialect, request); err != nil {
		return nil, err
	}
	return request, request.addInput(&s.recent)
}

func (s *responder) respond(out *api.Response, r *http.Request) error {
	request, err := s.read(out, r)
	if err != nil {
		return err
	}
	run, err := s.Start(r.Context(), out, &request.request)
	if err != nil {
		return err
	}
	defer run.Leave()

	w := &responseWriter{request: request, run: run, out: out, response: request.describe(run.Name), output: []object{}}
	if request.Store == nil || *request.Store {
		w.recent = &s.recent
	}
	finish, err := run.Blocks(r.Context(), w)
	if err != nil {
		return err
	}
	return w.finish(finish)
}

func (s *responder) countInput(out *api.Response, r *http.Request) error {
	request, err := s.read(out, r)
	if err != nil {
		return err
	}
	count, err := s.Count(r.Context(), out, &request.request)
	if err != nil {
		return err
	}
	return out.JSON(object{"object": "response.input_tokens", "input_tokens": count})
}

func failResponse(out *api.Response, e *api.Error) error {
	if !out.Streaming() {
		return fail(out, e)
	}
	// The specification has the fields beside the type, and OpenAI's clients raise an error for those under "error".
	event := describeError(e)
	event["error"] = describeError(e)
	return sendEvent(out, "error", event)
}

func sendEvent(out *api.Response, name string, fields object) error {
	fields["type"], fields["sequence_number"] = name, out.Events()
	return out.NamedEvent(name, fields)
}

// describe returns a response that has just begun, which repeats much of its request.
func (q *responseRequest) describe(model string) object {
	tools := []object{}
	for _, given := range q.Tools {
		t := given.convert()
		tools = append(tools, object{
			"type": "function", "name": t.Name, "description": t.Description,
			"parameters": t.Parameters, "strict": t.Strict,
		})
	}
	var choice any = cmp.Or(q.ToolChoice.Mode, "auto")
	if q.request.CallTool != nil {
		choice = object{"type": "function", "name": q.request.CallTool}
	}
	reasoning := object{"effort": nil, "summary": nil}
	for key, value := range map[string]string{"effort": q.Reasoning.Effort, "summary": q.summary()} {
		if value != "" {
			reasoning[key] = value
		}
	}
	return object{
		"id": "resp_" + rand.Text(), "object": "response", "created_at": time.Now().Unix(), "model": model,
		"status": "in_progress", "error": nil, "incomplete_details": nil, "output": json.RawMessage("[]"),
		"instructions": q.Instructions, "metadata": q.Metadata, "max_output_tokens": q.MaxOutputTokens,
		"temperature": q.Temperature, "top_p": q.TopP, "reasoning": reasoning,
		"text":  object{"format": cmp.Or(q.Text.Format, &responseFormat{Type: "text"})},
		"tools": tools, "tool_choice": choice, "parallel_tool_calls": cmp.Or(q.ParallelToolCalls, new(true)),
		"store": false, "truncation": "disabled", "previous_response_id": nil,
	}
}

func (q *responseRequest) summary() string {
	return cmp.Or(q.Reasoning.Summary, q.Reasoning.GenerateSummary)
}

// An itemShape says how a block is written as an item of the output.
type itemShape struct {
	kind, idPrefix string
	list, part     string // the list that holds its one part, and that part's type; a call has none
	partEvent      string // the events of the part, before ".added" and ".done"
	textEvent      string // those of its text, before ".delta" and ".done"
}

var (
	itemShapes = map[generate.Kind]itemShape{
		generate.Words:    {"message", "msg_", "content", "output_text", "content_part", "output_text"},
		generate.Thoughts: {"reasoning", "rs_", "content", "reasoning_text", "content_part", "reasoning_text"},
		generate.Call:     {kind: "function_call", idPrefix: "fc_", textEvent: "function_call_arguments"},
	}
	// Many clients read only a summary, and ask for one. They get the whole thoughts there.
	summaryShape = itemShape{
		"reasoning", "rs_", "summary", "summary_text", "reasoning_summary_part", "reasoning_summary_text",
	}
)

// A responseWriter builds a response item by item, and sends the events if it is streamed.
type responseWriter struct {
	request  *responseRequest
	run      *generate.Run
	out      *api.Response
	recent   *recentItems // or nil
	response object
	output   []object // the items that have ended

	// Of the open item:
	id    string
	shape itemShape
}

func (w *responseWriter) event(name string, fields object) error {
	if !w.request.Stream {
		return nil
	}
	return sendEvent(w.out, "response."+name, fields)
}

// itemEvent sends an event about the text of the open item.
func (w *responseWriter) itemEvent(name string, fields object) error {
	if fields["item_id"], fields["output_index"] = w.id, len(w.output); w.shape.list != "" {
		fields[w.shape.list+"_index"] = 0
	}
	return w.event(name, fields)
}

func (w *responseWriter) Start() error {
	if w.run.Warnings != nil {
		w.response["warnings"] = w.run.Warnings
	}
	fields := object{"response": w.response}
	return cmp.Or(w.event("created", fields), w.event("in_progress", fields))
}

func (w *responseWriter) Begin(b *generate.Block) error {
	if w.shape = itemShapes[b.Kind]; b.Kind == generate.Thoughts && w.request.summary() != "" {
		w.shape = summaryShape
	}
	w.id = w.shape.idPrefix + rand.Text()
	err := w.event("output_item.added", object{"output_index": len(w.output), "item": w.item(b, "in_progress")})
	if err != nil || b.Kind == generate.Call {
		return err
	}
	return w.itemEvent(w.shape.partEvent+".added", object{"part": w.part(b)})
}

func (w *responseWriter) Add(b *generate.Block, text string, logProbs []generate.LogProb) error {
	fields := object{"delta": text}
	if b.Kind == generate.Words {
		fields["logprobs"] = logProbs
	}
	return w.itemEvent(w.shape.textEvent+".delta", fields)
}

func (w *responseWriter) End(b *generate.Block) error {
	item, done := w.item(b, "completed"), object{"text": b.Text.String()}
	if b.Cut {
		item["status"] = "incomplete"
	}
	switch b.Kind {
	case generate.Call:
		done = object{"name": b.Name, "arguments": b.Text.String()}
	case generate.Words:
		done["logprobs"] = b.LogProbs
	}
	err := w.itemEvent(w.shape.textEvent+".done", done)
	if err == nil && b.Kind != generate.Call {
		item[w.shape.list] = []object{w.part(b)}
		err = w.itemEvent(w.shape.partEvent+".done", object{"part": w.part(b)})
	}
	if err != nil {
		return err
	}
	if w.output = append(w.output, item); w.recent != nil {
		w.recent.add(w.id, b)
	}
	return w.event("output_item.done", object{"output_index": len(w.output) - 1, "item": item})
}

// item returns the open item, without its part.
func (w *responseWriter) item(b *generate.Block, status string) object {
	item := object{"id": w.id, "type": w.shape.kind, "status": status}
	switch b.Kind {
	case generate.Words:
		item["role"], item["content"] = "assistant", []object{}
	case generate.Thoughts:
		item["summary"], item[w.shape.list] = []object{}, []object{}
	case generate.Call:
		item["call_id"], item["name"], item["arguments"] = b.ID, b.Name, b.Text.String()
	}
	return item
}

func (w *responseWriter) part(b *generate.Block) object {
	part := object{"type": w.shape.part, "text": b.Text.String()}
	if b.Kind == generate.Words {
		part["annotations"], part["logprobs"] = []object{}, b.LogProbs
	}
	return part
}

func (w *responseWriter) finish(finish pipeline.Finish) error {
	status, used := "completed", w.run.Usage
	if finish.Reason == pipeline.FinishLength {
		status, w.response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	} else {
		w.response["completed_at"] = time.Now().Unix()
	}
	maps.Copy(w.response, object{"status": status, "output": w.output, "usage": object{
		"input_tokens": used.Prompt, "output_tokens": used.Answer, "total_tokens": used.Prompt + used.Answer,
		"input_tokens_details":  object{"cached_tokens": used.Cached, "cache_write_tokens": 0},
		"output_tokens_details": object{"reasoning_tokens": used.Reasoning},
	}})
	if !w.request.Stream {
		return w.out.JSON(w.response)
	}
	return w.event(status, object{"response": w.response})
}
