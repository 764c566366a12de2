package toolcall

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/tokenizer"
)

// parserFor returns a parser for the syntax of a template, with the tools f and g.
func parserFor(template string) Parser {
	schema := `{"properties": {"s": {"type": "string"}, "n": {"anyOf": [{"$ref": "#/$defs/n"}, {"enum": ["x"]}]}},
		"$defs": {"n": {"type": ["integer", "null"], "$ref": "#/$defs/n"}}}`
	return *detect(template).NewParser([]tokenizer.Tool{{Name: "f", Parameters: []byte(schema)}, {Name: "g"}})
}

func forced(p Parser) Parser {
	p.Forced = true
	return p
}

// parse feeds an answer in pieces of one size, and returns its text followed by each call as «name arguments».
func parse(t *testing.T, p Parser, answer string, size int) string {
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
	hermes, llama, granite := parserFor("<tool_call>"), parserFor("<|python_tag|>"), parserFor("<|tool_call|>")
	xml, python, phi := parserFor("<tool_call><parameter="), parserFor("<|tool_call_start|>"), parserFor("<|/tool|>")
	single := hermes
	single.Single = true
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
		{hermes, `<tool_call>{"arguments": {"a": 1}, "name": "g"}`, `«g {"a": 1}»`},
		{hermes, tagged("unlisted", "{}"), same},
		{hermes, `<tool_call>{"name": "f"}<tool_call>{"name": "g", "arguments": "{\"a\": 1}"}</tool`, `«f {}»«g {"a": 1}»`},
		{hermes, "  a < b, <tool> tool_call and <tool_call> are text \n", same},
		{hermes, "Ends in <tool_ca", same},
		{hermes, `{"name": "f", "arguments": {}}`, same},
		{hermes, tagged("f", `{'a': 1}`), same},
		{hermes, tagged("f", `[1]`), same},
		{hermes, `Cut short <tool_call>{"name": "f", "arguments": {"a`, same},
		{single, tagged("f", "{}") + tagged("g", "{}"), "«f {}»"},
		{forced(hermes), tagged("f", awkward) + "\n" + tagged("g", "{}"), "«f " + awkward + "»«g {}»"},
		{forced(hermes), "<tool_call>\n" + `{"name": "f", "arguments": {"a`, `«f {"a»`},
		{forced(hermes), "<tool_call>\n" + `{"na`, ""},

		{llama, ` {"name": "f", "parameters": ` + awkward + `}`, "«f " + awkward + "»"},
		{llama, `<|python_tag|>{"type": "function", "name": "f", "parameters": {}}; {"name": "g", "parameters": {}}`, "«f {}»«g {}»"},
		{llama, `One moment. <|python_tag|>{"name": "f", "arguments": {}}`, "One moment.«f {}»"},
		{llama, `{"name": "Ada", "born": 1815} is the record.`, same},
		{llama, `For example {"name": "f", "parameters": {}}`, same},
		{llama, `<|python_tag|>print(1)`, same},
		{forced(llama), `<|python_tag|>{"name": "g", "parameters": {"a": 1}}`, `«g {"a": 1}»`},

		{granite, `<|tool_call|>[{"name": "f", "arguments": {}}, {"name": "g", "arguments": {}}]`, "«f {}»«g {}»"},
		{granite, "<tool_call>[\n {\"arguments\": {}, \"name\": \"f\"}\n]\nDone.", "Done.«f {}»"},
		{granite, `[{"name": "f"}, {"name": "h"}]`, `, {"name": "h"}]«f {}»`},
		{granite, `[1] and [{"name": "f"}]`, same},
		{phi, `<|tool_call|>[{"name":"f","arguments":{"a":1}}]<|/tool_call|>`, `«f {"a":1}»`},
		{phi, `functools[{"name": "f", "arguments": {}}] So.`, `So.«f {}»`},
		{phi, `Use functools[0] for fun.`, same},
		{parserFor("<start_function_call>"), `<start_function_call>call:f{s:<escape>a,}<escape>}`, `«f {"s": "a,}"}»`},
		{parserFor("<|tool_call>"), `<|tool_call>call:ff{}<tool_call|>`, same},
		{python, `<|tool_call_start|>[f(s='a\'\n\x41"', n=[1e3,],)]<|tool_call_end|>`, `«f {"s": "a'\n\u0041\"", "n": [1e3]}»`},
		{python, `<|tool_call_start|>[f("positional=1")]<|tool_call_end|>`, same},
		{python, `<|tool_call_start|>[f(n=1+1)]`, same},
		{
			xml, "<tool_call><function=f><parameter=s>\n\nnull </function>\n</parameter><parameter=n>null</parameter></function>",
			`«f {"s": "\nnull </function>", "n": null}»`,
		},
		{xml, "<tool_call><function=f><parameter=n>true</parameter><parameter=u>[1]</parameter></function>", `«f {"n": "true", "u": [1]}»`},
		{xml, "<tool_call>\n<function=f>\n<parameter=s>\nCut", same},
		{forced(xml), "<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n<par", `«f {"n": 1»`},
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
	if text, _ := new(parserFor("<tool_call>")).Feed("Hello <t", false); text != "Hello" {
		t.Errorf("got %q", text)
	}
	_, deltas := new(forced(parserFor("<|python_tag|>"))).Feed(`{"name": "f", "parameters": {"a`, false)
	if len(deltas) != 1 || deltas[0].Name != "f" || deltas[0].Arguments != `{"a` {
		t.Errorf("got %+v", deltas)
	}
}

func TestALongCallIsReadSeldom(t *testing.T) {
	p, readings := parserFor("<tool_call>"), 0
	p.Feed(`<tool_call>{"name": "f", "arguments": {"s": "`, false)
	for range 100_000 {
		before := p.retryAt
		if p.Feed("word ", false); p.retryAt != before {
			readings++
		}
	}
	if _, deltas := p.Feed(`"}}`, true); readings > 1500 || len(deltas) != 1 {
		t.Errorf("%d readings gave %d calls", readings, len(deltas))
	}
}

func FuzzParser(f *testing.F) {
	for i, s := range syntaxes {
		f.Add("a "+s.write([]tokenizer.ToolCall{{Name: "f", Arguments: []byte(`{"s": "", "n": [1, {}]}`)}})+" <", uint(i))
	}
	f.Fuzz(func(t *testing.T, answer string, syntax uint) {
		p := *syntaxes[syntax%uint(len(syntaxes))].NewParser([]tokenizer.Tool{{Name: "f"}})
		answer = string([]rune(answer))
		whole := parse(t, p, answer, len(answer)+1)
		if pieces := parse(t, p, answer, 1); pieces != whole || !strings.HasSuffix(whole, "»") && whole != answer {
			t.Errorf("%q gives %q whole and %q in pieces", answer, whole, pieces)
		}
		for _, call := range read(answering, p, answer).ToolCalls {
			if !json.Valid(call.Arguments) {
				t.Errorf("%q gives the arguments %s", answer, call.Arguments)
			}
		}
	})
}
