package toolcall

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline/internal/grammar"
	"github.com/wick/wick/pipeline/internal/thought"
	"github.com/wick/wick/tokenizer"
)

// A recording is what tests/reference/tool_calls.py has had the families' own templates write.
type recording struct {
	Tools []tokenizer.Tool
	Calls []tokenizer.ToolCall
	Turns map[string]struct {
		Words                     []string
		PromptEnd, Turn, Thoughts string
		Calls                     int
	}
}

func recorded(t *testing.T) (r recording) {
	data, err := os.ReadFile("testdata/turns.json")
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// read passes the pieces of a turn through a splitter and a parser.
func read(s thought.Splitter, p Parser, pieces ...string) (m tokenizer.Message) {
	for i, piece := range pieces {
		thoughts, answer := s.Feed(piece, i == len(pieces)-1)
		text, deltas := p.Feed(answer, i == len(pieces)-1)
		m.Reasoning, m.Content = m.Reasoning+thoughts, m.Content+text
		for _, d := range deltas {
			if d.Name != "" {
				m.ToolCalls = append(m.ToolCalls, tokenizer.ToolCall{ID: d.ID, Name: d.Name})
			}
			m.ToolCalls[d.Index].Arguments = append(m.ToolCalls[d.Index].Arguments, d.Arguments...)
		}
	}
	return m
}

func sameCalls(a, b []tokenizer.ToolCall) bool {
	decode := func(calls []tokenizer.ToolCall) (values []any) {
		for _, call := range calls {
			var arguments any
			values = append(values, call.Name, json.Unmarshal(call.Arguments, &arguments), arguments)
		}
		return values
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

// checkEveryCut reads a turn in two pieces, cut at each byte, and then a byte at a time.
func checkEveryCut(t *testing.T, s thought.Splitter, p *Parser, turn string, want tokenizer.Message) {
	t.Helper()
	ways := [][]string{nil}
	for at := range len(turn) {
		ways[0] = append(ways[0], turn[at:at+1])
		ways = append(ways, []string{turn[:at], turn[at:]})
	}
	for _, pieces := range ways {
		got := read(s, *p, pieces...)
		if got.Content != want.Content || got.Reasoning != want.Reasoning || !sameCalls(got.ToolCalls, want.ToolCalls) {
			t.Fatalf("%q\ngives %q", pieces, got)
		}
	}
}

func TestRenderedTurnsAreReadBack(t *testing.T) {
	r := recorded(t)
	for name, c := range r.Turns {
		t.Run(name, func(t *testing.T) {
			words := strings.Join(c.Words, " ")
			splitter := thought.Splitter{Style: thought.Think}
			if style := thought.Detect(words); style != nil {
				splitter.Style = style
			}
			splitter.Phase, _ = splitter.Style.PhaseAfter(c.PromptEnd, "")
			want := tokenizer.Message{Reasoning: c.Thoughts, ToolCalls: r.Calls[:c.Calls]}
			parser := detect(words).NewParser(r.Tools)
			checkEveryCut(t, splitter, parser, c.Turn, want)
			if !strings.Contains(name, "Nemo") { // It adds an id, which the mask leaves out.
				parser.Forced = true
				checkEveryCut(t, splitter, parser, c.Turn, want)
			}

			other := read(splitter, *detect(words).NewParser([]tokenizer.Tool{{Name: "weath"}}), c.Turn)
			if len(other.ToolCalls) > 0 || other.Content == "" || !strings.HasSuffix(c.Turn, other.Content) {
				t.Errorf("calls to tools that were not offered give %q", other)
			}
		})
	}
}

var answering = thought.Splitter{Style: thought.Think, Phase: thought.Answering}

// The templates of some families write no calls, so Wick writes these.
func TestWrittenCallsAreReadBack(t *testing.T) {
	r := recorded(t)
	for _, s := range syntaxes {
		want := tokenizer.Message{ToolCalls: r.Calls}
		checkEveryCut(t, answering, s.NewParser(r.Tools), s.write(r.Calls), want)
	}
}

// With WICK_TEST_TEMPLATES set to llama.cpp's models folder, calls and results go through the templates themselves.
func TestTemplatesShowAWholeExchange(t *testing.T) {
	folder := os.Getenv("WICK_TEST_TEMPLATES")
	if folder == "" {
		t.Skip("WICK_TEST_TEMPLATES is not set")
	}
	r := recorded(t)
	families := map[string]string{ // the words of those that write no calls, or know of no tools
		"ibm-granite-granite-3.3-2B-Instruct": "<|tool_call|>", "LFM2-8B-A1B": "<|tool_call_start|>",
		"LFM2.5-Instruct": "<|tool_call_start|>", "HuggingFaceTB-SmolLM3-3B": "<tool_call>",
		"google-gemma-2-2b-it": "<tool_call>", "microsoft-Phi-3.5-mini-instruct": "<tool_call>",
		"deepseek-ai-DeepSeek-R1-Distill-Qwen-32B": "<tool_call>",
	}
	for name, c := range r.Turns {
		families[name] = strings.Join(c.Words, " ")
	}
	call := r.Calls[0]
	call.ID = "call_of_another_length"
	for name, words := range families {
		source, err := os.ReadFile(filepath.Join(folder, "templates", name+".jinja"))
		if err != nil {
			t.Fatal(err)
		}
		a, prompt := present(t, string(source), r.Tools, tokenizer.Message{Role: "user", Content: "Hello"},
			tokenizer.Message{Role: "assistant", ToolCalls: []tokenizer.ToolCall{call}},
			tokenizer.Message{Role: "tool", ToolCallID: call.ID, Content: "Sunny"})
		turn := prompt[strings.Index(prompt, "Hello"):]
		if a.Syntax.open[0] == "" {
			turn = turn[strings.Index(turn, `{"name"`):]
		}
		if got := read(answering, *a.Syntax.NewParser(r.Tools), turn); a.Syntax != detect(words) ||
			!strings.Contains(prompt, "Forecasts") || !strings.Contains(turn, "Sunny") || !sameCalls(got.ToolCalls, r.Calls[:1]) {
			t.Errorf("%s: read %q in %s", name, got.ToolCalls, prompt)
		}
	}
}

func TestMasksAllowWhatTemplatesWrite(t *testing.T) {
	r := recorded(t)
	for name, c := range r.Turns {
		words := strings.Join(c.Words, " ")
		// These add an id, and spell constants in two ways or strings without escapes. The mask keeps to one way.
		if strings.Contains(name, "Nemo") || strings.Contains(name, "LFM") {
			continue
		}
		turn := strings.NewReplacer("True", "true", "None", "null").Replace(c.Turn)
		syntax, style := detect(words), cmp.Or(thought.Detect(words), thought.Think)
		calls, err := syntax.Rule(t.Context(), &grammar.Compiler{MaxDepth: 64}, r.Tools, true)
		if err != nil {
			t.Fatal(err)
		}
		phase, _ := style.PhaseAfter(c.PromptEnd, "")
		for _, text := range []*grammar.Rule{nil, syntax.AfterText(calls, style.Open)} {
			if rest, err := grammar.After(t.Context(), style.Rule(phase, text, calls, false), turn); rest == nil {
				t.Errorf("%s: the mask does not allow %q: %v", name, turn, err)
			}
		}
	}
}
