package toolcall

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/tokenizer"
)

// parse feeds an answer in pieces of one size, and returns its text followed by each call as «name arguments».
func parse(t *testing.T, p Parser, answer string, size int) string {
	p.Tools = []tokenizer.Tool{{Name: "f"}, {Name: "g"}}
	var text strings.Builder
	var calls []string
	for _, piece := range append(slices.Collect(slices.Chunk([]rune(answer), size)), nil) {
		released, deltas := p.Feed(string(piece), piece == nil)
		text.WriteString(released)
		for _, d := range deltas {
			if (d.Name != "") != (d.Index == len(calls)) {
				t.Fatalf("%s: delta %+v follows %q", answer, d, calls)
			} else if d.Name != "" {
				calls = append(calls, d.Name+" ")
			}
			calls[d.Index] += d.Arguments
		}
	}
	for _, call := range calls {
		text.WriteString("«" + call + "»")
	}
	return text.String()
}

func TestParser(t *testing.T) {
	const same = "(all text)"
	hermes, llama := Parser{Syntax: Hermes}, Parser{Syntax: Llama3}
	tagged := func(name, arguments string) string {
		return fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", name, arguments)
	}
	const awkward = `{"s": "é}\"</tool_call>\\", "o": {"name": [{}]}}`
	for _, c := range []struct {
		parser       Parser
		answer, want string
	}{
		{hermes, tagged("f", awkward), "«f " + awkward + "»"},
		{hermes, "Let me look.\n\n" + tagged("f", "{}") + "\n" + tagged("g", `{"a":1}`) + "\n", `Let me look.«f {}»«g {"a":1}»`},
		{hermes, "<" + tagged("f", "{}") + "\nDone. ", "<Done. «f {}»"},
		{hermes, `<tool_call>{"arguments": {"a": 1}, "name": "unlisted"}`, `«unlisted {"a": 1}»`},
		{hermes, `<tool_call>{"name": "f"}<tool_call>{"name": "g", "arguments": "{\"a\": 1}"}</tool`, `«f {}»«g {"a": 1}»`},
		{hermes, "  a < b, <tool> tool_call and <tool_call> are text \n", same},
		{hermes, "Ends in <tool_ca", same},
		{hermes, `{"name": "f", "arguments": {}}`, same},
		{hermes, tagged("f", `{'a': 1}`), same},
		{hermes, tagged("f", `[1]`), same},
		{hermes, `Cut short <tool_call>{"name": "f", "arguments": {"a`, same},
		{Parser{Syntax: Hermes, Single: true}, tagged("f", "{}") + tagged("g", "{}"), "«f {}»"},
		{Parser{Syntax: Hermes, Forced: true}, tagged("f", awkward) + "\n" + tagged("g", "{}"), "«f " + awkward + "»«g {}»"},
		{Parser{Syntax: Hermes, Forced: true}, "<tool_call>\n" + `{"name": "f", "arguments": {"a`, `«f {"a»`},
		{Parser{Syntax: Hermes, Forced: true}, "<tool_call>\n" + `{"na`, ""},

		{llama, ` {"name": "f", "parameters": ` + awkward + `}`, "«f " + awkward + "»"},
		{llama, `<|python_tag|>{"type": "function", "name": "f", "parameters": {}}; {"name": "g", "parameters": {}}`, "«f {}»«g {}»"},
		{llama, `One moment. <|python_tag|>{"name": "f", "arguments": {}}`, "One moment.«f {}»"},
		{llama, `{"name": "Ada", "born": 1815} is the record.`, same},
		{llama, `For example {"name": "f", "parameters": {}}`, same},
		{llama, `<|python_tag|>print(1)`, same},
		{Parser{Syntax: Llama3, Forced: true}, `<|python_tag|>{"name": "g", "parameters": {"a": 1}}`, `«g {"a": 1}»`},
	} {
		for size := 1; size <= len(c.answer); size++ {
			if got, want := parse(t, c.parser, c.answer, size), strings.Replace(c.want, same, c.answer, 1); got != want {
				t.Errorf("%s in pieces of %d:\n got %q\nwant %q", c.answer, size, got, want)
				break
			}
		}
	}
}

func TestTextAndForcedArgumentsAreNotHeldBack(t *testing.T) {
	if text, _ := (&Parser{Syntax: Hermes}).Feed("Hello <t", false); text != "Hello" {
		t.Errorf("got %q", text)
	}
	_, deltas := (&Parser{Syntax: Llama3, Forced: true}).Feed(`{"name": "f", "parameters": {"a`, false)
	if !slices.Equal(deltas, []Delta{{0, "f", `{"a`}}) {
		t.Errorf("got %+v", deltas)
	}
}

func TestDetect(t *testing.T) {
	for template, want := range map[string]*Syntax{
		`<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}`:   Hermes,
		`{{- '{"name": "' + tool_call.name + '", ' }}{{- '"parameters": ' }}`:       Llama3,
		`<tool_call>\n<function=example>`:                                           nil,
		`[TOOL_CALLS] [{"name": "{{ call.name }}", "arguments": {{ call.args }} }]`: nil,
	} {
		if got := Detect(template); got != want {
			t.Errorf("%s: got %+v", template, got)
		}
	}
}

func FuzzParser(f *testing.F) {
	f.Add(`a <tool_call>{"name": "f"} </tool_call> <`, true)
	f.Add(`{"name": "f"};<|python_tag|> {"`, false)
	f.Fuzz(func(t *testing.T, answer string, hermes bool) {
		p := Parser{Syntax: map[bool]*Syntax{true: Hermes, false: Llama3}[hermes]}
		answer = string([]rune(answer))
		whole := parse(t, p, answer, len(answer)+1)
		if pieces := parse(t, p, answer, 1); pieces != whole || !strings.HasSuffix(whole, "»") && whole != answer {
			t.Errorf("%q gives %q whole and %q in pieces", answer, whole, pieces)
		}
	})
}
