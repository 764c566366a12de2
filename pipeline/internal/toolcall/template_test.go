package toolcall

import (
	"strings"
	"testing"

	"github.com/wick/wick/tokenizer"
)

func present(t *testing.T, source string, tools []tokenizer.Tool, messages ...tokenizer.Message) (*Adapter, string) {
	t.Helper()
	template, err := tokenizer.ParseChatTemplate(source, nil)
	if err != nil {
		t.Fatal(err)
	}
	a := Adapt(template)
	if messages, tools, err = a.Present(messages, tools); err != nil {
		t.Fatal(err)
	}
	prompt, err := template.Render(messages, tokenizer.ChatOptions{Tools: tools})
	if err != nil {
		t.Fatal(err)
	}
	return a, prompt
}

func TestWhatTemplatesLeaveOutIsMadeUp(t *testing.T) {
	const (
		turns    = `{% for m in messages %}({{ m.role }}:{{ m.content }}){% endfor %}`
		offers   = `{% if tools %}offered{% endif %}`
		noSystem = `{% if messages[0].role == "system" %}{{ raise_exception("no") }}{% endif %}`
		ids      = `{% for m in messages %}{% for c in m.tool_calls %}{{ c.id }}{{ c.function.arguments }}{% endfor %}` +
			`{{ m.tool_call_id }}{{ m.content }}{% endfor %}`
		listed = `[{"name": "f", "description": "", "parameters": {"z": ["<", 1], "a": {}}}]`
		taught = `(assistant:<tool_call>
{"name": "f", "arguments": {"a": true}}
</tool_call>)(user:The tool's result:
R

Thanks)`
	)
	tools := []tokenizer.Tool{{Name: "f", Parameters: []byte("{\"z\":[\"<\",\n 1],\"a\":{}}")}}
	messages := []tokenizer.Message{
		{Role: "user", Content: "Hi"},
		{Role: "assistant", ToolCalls: []tokenizer.ToolCall{{ID: "call_1", Name: "f", Arguments: []byte(`{"a": true}`)}}},
		{Role: "tool", ToolCallID: "call_1", Content: "R"},
		{Role: "user", Content: "Thanks"},
	}
	for source, wanted := range map[string][]string{
		turns:                                  {"(system:You are", listed, "call>)(user:Hi)", taught},
		noSystem + turns:                       {"(user:You are", listed, "call>\n\nHi)", taught},
		offers + turns + "<unknown_call>":      {"(system:You are", listed, taught},
		offers + turns + "<|tool_call|>":       {`offered(user:Hi)(assistant:<|tool_call|>[{"name": "f", `, "}])(tool:R)"},
		offers + turns + "List of tools: ":     {"(assistant:<|tool_call_start|>[f(a=True)]<|tool_call_end|>)(tool:R)"},
		turns + "<|/tool|>":                    {"tools.<|tool|>" + listed + "<|/tool|>)", "}]<|/tool_call|>)(tool:R)"},
		offers + ids + "[TOOL_CALLS]":          {"Hi" + shorten("call_1") + "{'a': True}" + shorten("call_1") + "R"},
		offers + ids + "<tool_call>, for Qwen": {"Hicall_1{'a': True}call_1R"},
	} {
		_, prompt := present(t, source, tools, messages...)
		for _, want := range wanted {
			if !strings.Contains(prompt, want) {
				t.Errorf("%s\ngives %s\nwithout %s", source, prompt, want)
			}
		}
	}
	if messages[0].Content != "Hi" || messages[1].ToolCalls[0].ID != "call_1" {
		t.Errorf("the caller's messages have changed: %q", messages)
	}
}

func TestMistralsIDsHaveNineCharacters(t *testing.T) {
	id := detect("[TOOL_CALLS]").newID()
	if len(id) != 9 || shorten(id) != id || len(shorten("")) != 9 || shorten("a") == shorten("b") {
		t.Errorf("got %q", id)
	}
}
