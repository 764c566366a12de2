package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wick/wick/internal/testing/scripted"
	"github.com/wick/wick/pipeline"
)

const (
	responseRoute = "POST /v1/responses"
	messageRoute  = "POST /v1/messages"
	ollamaRoute   = "POST /api/chat"
)

func serveScripted(t *testing.T, change func(*Config)) (*testServer, *scripted.Model) {
	s, m := listen(t, change), scripted.Open(t, weights+"tiny-llama")
	must(0, s.Ready(Model{"scripted", m.Generator}))
	return s, m
}

func decode[T any](t *testing.T, r reply) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil || r.status != 200 {
		t.Fatalf("got %d %s", r.status, r.body)
	}
	return value
}

// oneConversation is the same in each protocol.
var oneConversation = map[string]string{
	chatRoute: `"tools": [{"type": "function", "function": {"name": "f", "parameters": {"z": 1, "a": 2}}}],
		"messages": [
		{"role": "developer", "content": "Be brief."},
		{"role": "user", "content": [{"type": "text", "text": "Is it"}, {"type": "text", "text": "warm?"}]},
		{"role": "assistant", "reasoning_content": "Hm.", "content": "Wait.", "tool_calls": [
			{"id": "1", "function": {"name": "f", "arguments": "{\"z\": 1}"}}, {"id": "2", "function": {"name": "f"}}]},
		{"role": "tool", "tool_call_id": "1", "content": "21"}, {"role": "tool", "tool_call_id": "2", "content": "22"},
		{"role": "user", "content": "So?"}]`,
	responseRoute: `"tools": [{"type": "function", "name": "f", "parameters": {"z": 1, "a": 2}}],
		"instructions": "Be brief.", "store": false, "include": ["reasoning.encrypted_content"], "input": [
		{"role": "user", "content": [{"type": "input_text", "text": "Is it"}, {"type": "input_text", "text": "warm?"}]},
		{"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hm."}]},
		{"type": "message", "role": "assistant", "status": "completed",
			"content": [{"type": "output_text", "text": "Wait.", "annotations": [], "logprobs": []}]},
		{"type": "function_call", "call_id": "1", "name": "f", "arguments": "{\"z\": 1}"},
		{"type": "function_call", "call_id": "2", "name": "f"},
		{"type": "function_call_output", "call_id": "1", "output": "21"},
		{"type": "function_call_output", "call_id": "2", "output": [{"type": "input_text", "text": "22"}]},
		{"role": "user", "content": "So?"}]`,
	messageRoute: `"tools": [{"name": "f", "input_schema": {"z": 1, "a": 2}, "cache_control": {"type": "ephemeral"}}],
		"thinking": {"type": "adaptive"}, "metadata": {"user_id": "u"},
		"system": [{"type": "text", "text": "Be brief."}],
		"context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
		"messages": [{"role": "user", "content": "Is it"}, {"role": "user", "content": "warm?"},
		{"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"},
			{"type": "text", "text": "Wait."}, {"type": "tool_use", "id": "1", "name": "f", "input": {"z": 1}},
			{"type": "tool_use", "id": "2", "name": "f", "input": {}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "21"},
			{"type": "tool_result", "tool_use_id": "2", "content": [{"type": "text", "text": "22"}]},
			{"type": "text", "text": "So?"}]}]`,
	ollamaRoute: `"tools": [{"type": "function", "function": {"name": "f", "parameters": {"z": 1, "a": 2}}}],
		"options": {"num_ctx": 4096, "mirostat": 0, "repeat_last_n": 64, "seed": -1, "num_predict": -1},
		"format": "", "tool_choice": "auto",
		"messages": [{"role": "system", "content": "Be brief."},
		{"role": "user", "content": "Is it\nwarm?", "images": null},
		{"role": "assistant", "thinking": "Hm.", "content": "Wait.", "tool_calls": [
			{"function": {"name": "f", "arguments": {"z": 1}}}, {"function": {"name": "f"}}]},
		{"role": "tool", "tool_name": "f", "content": "21"}, {"role": "tool", "content": "22"},
		{"role": "user", "content": "So?"}]`,
}

const onePrompt = `<tools>{"type": "function", "function": {"name": "f", "parameters": {"z": 1, "a": 2}}}</tools>
<|im_start|>system
Be brief.<|im_end|>
<|im_start|>user
Is it
warm?<|im_end|>
<|im_start|>assistant
<think>
Hm.
</think>

Wait.<tool_call>
{"name": "f", "arguments": {"z": 1}}
</tool_call><tool_call>
{"name": "f", "arguments": {}}
</tool_call><|im_end|>
<|im_start|>tool
21<|im_end|>
<|im_start|>tool
22<|im_end|>
<|im_start|>user
So?<|im_end|>
<|im_start|>assistant
`

func TestEveryProtocolGivesTheModelTheSamePrompt(t *testing.T) {
	counters := map[string]string{
		chatRoute: "POST /tokenize", responseRoute: responseRoute + "/input_tokens",
		messageRoute: messageRoute + "/count_tokens",
	}
	for route, body := range oneConversation {
		s, m := serveScripted(t, nil)
		m.Say("")
		if got := s.call(t.Context(), route, "{"+body+"}"); got.status != 200 || m.Read() != onePrompt {
			t.Errorf("%s: got %+v, and the model read\n%s", route, got, m.Read())
		}
		if counters[route] == "" {
			continue
		}
		counted := decode[struct {
			Count  int
			Tokens int `json:"input_tokens"`
		}](t, s.call(t.Context(), counters[route], "{"+body+"}"))
		if want := len(m.Tokenizer().Encode(onePrompt)); counted.Count+counted.Tokens != want {
			t.Errorf("%s: got %+v, want %d", counters[route], counted, want)
		}
	}
}

func TestAFinalMessageIsContinued(t *testing.T) {
	const messages = `"messages": [{"role": "user", "content": "Count."}, {"role": "assistant", "content": "One,"}]`
	for route, more := range map[string]string{
		chatRoute: `"continue_final_message": true`, messageRoute: `"max_tokens": 9`, ollamaRoute: `"stream": false`,
	} {
		s, m := serveScripted(t, nil)
		m.Say(" two")
		got := s.call(t.Context(), route, "{"+messages+", "+more+"}")
		if !strings.Contains(got.body, `":" two"`) || !strings.HasSuffix(m.Read(), "assistant\nOne, two") {
			t.Errorf("%s: got %s, and the model read %q", route, got.body, m.Read())
		}
	}
}

func TestEachProtocolRefusesByName(t *testing.T) {
	s := serve(t, nil, "tiny-llama", "tiny-bert", "tiny-bert-reranker")
	const hello = `"messages": [{"role": "user", "content": "a"}], `
	saying := func(block string) string { return `"messages": [{"role": "user", "content": [` + block + "]}]" }
	for _, c := range [][3]string{
		{chatRoute, hello + `"verbosity": "low"`, "verbosity is not"},
		{chatRoute, hello + `"add_generation_prompt": false`, "add_generation_prompt must"},
		{chatRoute, hello + `"tools": [{"custom": {"name": "a"}, "type": "custom"}]`, `not \"custom\"`},
		{chatRoute, saying(`{"input_audio": {}, "type": "input_audio"}`), "messages[0].content[0] is not"},
		{responseRoute, `"input": ["a"]`, "input[0] must be an object"},
		{responseRoute, `"input": []`, "input must"},
		{responseRoute, `"input": "a", "previous_response_id": "resp_1"`, "keeps no responses"},
		{responseRoute, `"input": [{"type": "item_reference", "id": "msg_1"}]`, "store set to false"},
		{responseRoute, `"input": "a", "background": true`, "background is not"},
		{responseRoute, `"input": "a", "tools": [{"type": "web_search"}]`, "tools[0] is not"},
		{responseRoute, `"input": "a", "text": {"format": {"type": "json_schema"}}`, "text.format is"},
		{responseRoute, `"input": [{"role": "user", "content": [{"type": "input_image", "image_url": "a"}]}]`,
			"is not base64"},
		{responseRoute, `"input": "a", "tool_choice": {"type": "allowed_tools", "tools": [{"name": "f"}]}`,
			"not among"},
		{messageRoute, `"messages": []`, "messages must"},
		{messageRoute, saying(`{"source": {"type": "base64", "data": "AAAA"}, "type": "image"}`), "cannot be read"},
		{messageRoute, saying(`{"type": "tool_result", "content": [{"type": "image"}]}`),
			"content[0].content[0] must be"},
		{messageRoute, saying(`{"title": "a", "type": "document"}`), `not \"document\"`},
		{messageRoute, hello + `"tools": [{"type": "bash_20250124", "name": "bash"}]`, "tools[0] is not"},
		{messageRoute, hello + `"tool_choice": {"type": "all"}`, "tool_choice is not"},
		{messageRoute, hello + `"thinking": {"type": "deep"}`, "thinking.type must"},
		{messageRoute, hello + `"container": "c"`, "container is not"},
		{messageRoute, hello + `"context_management": {"edits": [{"type": "compact"}]}`, "edits[0] is not"},
		{ollamaRoute, `"messages": [{"role": "user", "images": ["AAAA"]}]`, "messages[0].images[0] cannot"},
		{ollamaRoute, hello + `"format": "xml"`, "format must"},
		{ollamaRoute, hello + `"think": 1`, "think must"},
		{ollamaRoute, hello + `"keep_alive": "soon"`, "keep_alive must"},
		{ollamaRoute, hello + `"options": {"mirostat": 2}`, "options.mirostat is not"},
		{ollamaRoute, hello + `"options": {"repeat_penalty": 1.1, "repeat_last_n": 64}`,
			"options.repeat_last_n is not"},
		{ollamaRoute, hello + `"options": {"temprature": 1}`, "options.temprature is not"},
		{"POST /api/generate", `"prompt": "a", "suffix": "b"`, "suffix is not"},
		{"POST /api/generate", `"prompt": "a", "context": [999]`, "vocabulary"},
		{"POST /api/embed", `"truncate": false, "input": "` + strings.Repeat("a ", 600) + `"`, "truncate is false"},
		{"POST /v2/rerank", `"query": "a", "documents": ["a"], "max_tokens_per_doc": 2`, "max_tokens_per_doc cannot"},
		{"POST /tokenize", hello + `"prompt": "a"`, "only one"},
		{"POST /detokenize", `"tokens": [-1]`, "outside the vocabulary"},
	} {
		if got := s.call(t.Context(), c[0], "{"+c[1]+"}"); got.status != 400 || !strings.Contains(got.body, c[2]) {
			t.Errorf("%s %.99s: got %d %s", c[0], c[1], got.status, got.body)
		}
	}
}

func TestAStreamThatFailsEndsWithItsProtocolsError(t *testing.T) {
	const messages = `"messages": [{"role": "user", "content": "a"}], "stream": true`
	for route, c := range map[string][2]string{
		responseRoute: {`"input": "a", "stream": true`, "event: error\ndata: {\"code\":\"internal_error\""},
		messageRoute:  {messages, "event: error\ndata: {\"error\":{\"message\":\"the request failed"},
		ollamaRoute:   {messages, "}\n{\"error\":\"the request failed"},
	} {
		s, m := serveScripted(t, nil)
		m.Say("abcdef")
		m.FailAfter(3)
		if got := s.call(t.Context(), route, "{"+c[0]+"}"); got.status != 200 || !strings.Contains(got.body, c[1]) {
			t.Errorf("%s: got %+v", route, got)
		}
	}
}

func TestThoughtsComeApartFromTheAnswer(t *testing.T) {
	const said = "<think>\nzzzz\n</think>\n\nYes."
	for _, c := range []struct {
		more, thoughts, text string
		keep                 bool
	}{
		{more: `"reasoning_effort": "high"`, thoughts: "zzzz", text: "Yes."},
		{more: `"stop": "z", "stream": true`, thoughts: "zzzz", text: "Yes."},
		{more: `"stream": true`, text: said, keep: true},
	} {
		s, m := serveScripted(t, func(config *Config) { config.KeepThoughts = c.keep })
		m.Say(said)
		thoughts, text := joinChat(s.call(t.Context(), chatRoute, `{"messages": [{"role": "user"}], `+c.more+"}"))
		if thoughts != c.thoughts || text != c.text {
			t.Errorf("%+v: got %q and %q", c, thoughts, text)
		}
	}

	s, m := serveScripted(t, nil)
	m.Say("<think>" + strings.Repeat("z", 99))
	body := `{"messages": [{"role": "user"}], "max_tokens": 40, "thinking_token_budget": 12}`
	if thoughts, text := joinChat(s.call(t.Context(), chatRoute, body)); thoughts == "" || len(thoughts) > 12 ||
		text == "" {
		t.Errorf("within a budget: got %q and %q", thoughts, text)
	}
	m.Say("")
	if s.call(t.Context(), chatRoute, chatBody(`"reasoning_effort": "none"`)); !strings.Contains(m.Read(), "</think>") {
		t.Errorf("without effort, the model read %q", m.Read())
	}
	s.call(t.Context(), chatRoute, chatBody(`"reasoning_effort": "much"`)).expectError(t, 400, "much")
}

// joinChat returns the thoughts and the text of a chat completion, whole or streamed.
func joinChat(r reply) (thoughts, text string) {
	for line := range strings.Lines(r.body) {
		var event struct {
			Choices [1]struct{ Message, Delta pipeline.Message }
		}
		_ = json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &event) // Other lines add nothing.
		c := event.Choices[0]
		thoughts, text = thoughts+c.Message.Reasoning+c.Delta.Reasoning, text+c.Message.Content+c.Delta.Content
	}
	return thoughts, text
}

func TestWhatIsNotStrictIsDroppedAndReported(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	const schema = `{"type": "object", "properties": {"a": {"type": "array", "contains": {"const": 1}}},
		"required": ["a"]}`
	const hello = `"messages": [{"role": "user", "content": "a"}], "max_tokens": 2, `
	for _, c := range [][2]string{
		{chatRoute, hello + `"response_format": {"type": "json_schema", "json_schema": {"schema": %s, "strict": %v}}`},
		{chatRoute, hello + `"stream": true, "tool_choice": "required",
			"tools": [{"type": "function", "function": {"name": "f", "parameters": %s, "strict": %v}}]`},
		{responseRoute, `"input": "a", "max_output_tokens": 2,
			"text": {"format": {"type": "json_schema", "schema": %s, "strict": %v}}`},
		{messageRoute, hello + `"stream": true, "tool_choice": {"type": "any"},
			"tools": [{"name": "f", "input_schema": %s, "strict": %v}]`},
	} {
		s.call(t.Context(), c[0], "{"+fmt.Sprintf(c[1], schema, true)+"}").expectError(t, 400, "contains")
		got := s.call(t.Context(), c[0], "{"+fmt.Sprintf(c[1], schema, false)+"}")
		notes, inBody := got.header.Values("X-Schema-Warning"), strings.Count(got.body, `"warnings":["not enforced: `)
		if got.status != 200 || len(notes) != 1 || !strings.Contains(notes[0], "contains") || inBody != 1 &&
			c[0] != messageRoute {
			t.Errorf("%s: got %+v", c[1], got)
		}
	}
}

func TestARecentItemMayBeSentByItsID(t *testing.T) {
	const said = "<think>\nHm.\n</think>\n\nWait.<tool_call>\n" + `{"name": "f", "arguments": {"z": 1}}` +
		"\n</tool_call>"
	for _, store := range []bool{true, false} {
		s, m := serveScripted(t, nil)
		m.Say(said)
		body := fmt.Sprintf(`{"input": "a", "tools": [{"type": "function", "name": "f"}], "store": %v}`, store)
		input := []object{{"role": "user", "content": "b"}}
		for _, item := range decode[struct{ Output []struct{ ID string } }](t,
			s.call(t.Context(), responseRoute, body)).Output {
			input = append(input, object{"type": "item_reference", "id": item.ID})
		}
		m.Say("")
		got := s.call(t.Context(), responseRoute, string(must(json.Marshal(object{"input": input}))))
		if !store {
			got.expectError(t, 400, "input[1] refers to an item that is not known")
		} else if !strings.Contains(m.Read(), "assistant\n"+said+"<|im_end|>") {
			t.Errorf("got %+v, and the model read %q", got, m.Read())
		}
	}
}
