package tokenizer_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/tokenizer"
)

func render(source string, messages []tokenizer.Message, opts tokenizer.ChatOptions) (string, error) {
	template, err := tokenizer.ParseChatTemplate(source, map[string]string{"bos_token": "<s>", "eos_token": "</s>"})
	if err != nil {
		return "", err
	}
	return template.Render(messages, opts)
}

// TestTemplatesRenderAsInTransformers reads what tests/reference/chat_templates.py has recorded.
func TestTemplatesRenderAsInTransformers(t *testing.T) {
	folder := cmp.Or(os.Getenv("WICK_TEST_TEMPLATES"), "testdata")
	var recorded struct {
		Cases []struct {
			Messages []tokenizer.Message
			tokenizer.ChatOptions
		}
		Rendered map[string][]struct {
			Text, Error string
			Raised      bool // whether the error is the template's own
		}
	}
	err := json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "conversations.json"))), &recorded)
	if err != nil || len(recorded.Rendered) == 0 {
		t.Fatal("no recorded conversations:", err)
	}
	for name, results := range recorded.Rendered {
		clean := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(folder, "templates", name)))), "\r\n", "\n")
		windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
		for saved, source := range map[string]string{"clean": clean, "BOM and CRLF": windows} {
			for i, want := range results {
				got, err := render(source, recorded.Cases[i].Messages, recorded.Cases[i].ChatOptions)
				switch {
				case want.Error == "" && (got != want.Text || err != nil):
					t.Errorf("%s (%s), case %d:\n got %q, %v\nwant %q", name, saved, i, got, err, want.Text)
				case want.Raised && folder == "testdata" && (err == nil || !strings.Contains(err.Error(), want.Error)):
					t.Errorf("%s (%s), case %d: got %v, want %s", name, saved, i, err, want.Error)
				}
			}
		}
	}
}

var greeting = []tokenizer.Message{{Role: "user", Content: "hi"}}

func TestStrftimeNow(t *testing.T) {
	now := time.Date(2025, time.March, 7, 15, 4, 9, 0, time.UTC)
	got, err := render(`{{ strftime_now("Jan 2: %d %b %Y, %A %B %-d %H:%M:%S 1%%") }}`, greeting, tokenizer.ChatOptions{Now: now})
	if want := "Jan 2: 07 Mar 2025, Friday March 7 15:04:09 1%"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBrokenArgumentsReachTheTemplateAsText(t *testing.T) {
	messages := []tokenizer.Message{{Role: "assistant", ToolCalls: []tokenizer.ToolCall{{Arguments: []byte(`{"a": `)}, {}}}}
	got, err := render(`{% for c in messages[0].tool_calls %}{{ c.function.arguments }};{% endfor %}`, messages, tokenizer.ChatOptions{})
	if want := `{"a": ;{};`; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTemplatesThatFailGetAnotherShape(t *testing.T) {
	messages := []tokenizer.Message{{Role: "assistant", ToolCalls: []tokenizer.ToolCall{{Arguments: []byte(`{"a": `)}}}}
	opts := tokenizer.ChatOptions{Tools: []tokenizer.Tool{{Name: "f"}}}
	const arguments = "messages[0].tool_calls[0].function.arguments"
	for source, want := range map[string]string{
		"{{ " + arguments + ".items() | list }}":      `[('arguments', '{"a": ')]`,
		"{{ tools[0].function.parameters | tojson }}": `{"type": "object", "properties": {}}`,
	} {
		if got, err := render(source, messages, opts); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
	messages[0].ToolCalls[0].Arguments = []byte(`{"a":1}`)
	if got, err := render("{{ '=' + "+arguments+" }}", messages, opts); got != `={"a":1}` || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestChatErrors(t *testing.T) {
	for _, c := range []struct {
		source   string
		messages []tokenizer.Message
		opts     tokenizer.ChatOptions
		want     string
	}{
		{source: "{% if x %}", messages: greeting, want: "chat template"},
		{source: "{{ x", messages: greeting, want: "unclosed"},
		{source: "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", messages: greeting, want: "over a limit"},
		{source: "x", want: "no messages"},
		{source: "{{ messages | nonsense }}", messages: greeting, want: "nonsense"},
		{source: "{{ 1 | tojson(separators=[1]) }}", messages: greeting, want: "chat template"},
		{source: "{{ strftime_now('%Q') }}", messages: greeting, want: "%Q"},
		{"x", greeting, tokenizer.ChatOptions{Tools: []tokenizer.Tool{{Name: "f", Parameters: []byte("{")}}}, `tool "f"`},
		{"x", greeting, tokenizer.ChatOptions{Variables: map[string]any{"callback": func() {}}}, "callback"},
	} {
		if _, err := render(c.source, c.messages, c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", c.source, err, c.want)
		}
	}
}
