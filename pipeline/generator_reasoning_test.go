package pipeline_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
)

type options = []pipeline.GenerateOption

const (
	turnsTemplate   = `{% for m in messages %}({{ m.role }}:{{ m.content }}){% endfor %}{% if tools %}offered{% endif %}`
	modelOpens      = turnsTemplate + `{# <think> <tool_call> #}`
	templateOpens   = modelOpens + `{{ "<think>\n" if add_generation_prompt }}`
	harmonyTemplate = turnsTemplate + `{# <|channel|> #}<|start|>assistant`
	gemmaTemplate   = turnsTemplate + `{# <|channel> <|tool_call> #}`

	addCall      = "<tool_call>\n" + `{"name": "add", "arguments": {"a": 1}}` + "\n</tool_call>"
	harmonyStart = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
)

var (
	split   = pipeline.SplitReasoning(true)
	integer = pipeline.JSONSchema([]byte(`{"type": "integer"}`))
)

func TestThoughtsComeApart(t *testing.T) {
	required, strict := pipeline.ToolChoice(pipeline.ToolsRequired), pipeline.StrictTools("add")
	for _, c := range []struct {
		template, script string
		opts             options
		thoughts, text   string
		calls            int
	}{
		{modelOpens, "<think>\nIs 1 < 2?\n\nYes.\n</think>\n\nIt is. ", nil, "Is 1 < 2?\n\nYes.", "It is. ", 0},
		{turnsTemplate, " <think>Hm.</think>So.", nil, "Hm.", "So.", 0},
		{modelOpens, " A <think> tag </think>", nil, "", " A <think> tag </think>", 0},
		{templateOpens, "Hm.\n</think>\n\nSo.", nil, "Hm.", "So.", 0},
		{templateOpens, "Cut </thi", nil, "Cut </thi", "", 0},
		{templateOpens, "A, b.</think>C, d.", options{pipeline.Stop(",")}, "A, b.", "C", 0},
		{templateOpens, "Hm {.</think>\n\n42", options{integer}, "Hm {.", "42", 0},
		{modelOpens, "42", options{integer}, "", "42", 0},
		{templateOpens, addCall + "</think>No.", options{addTool}, addCall, "No.", 0},
		{modelOpens, "<think><tool_call>?</think>\n" + addCall, options{addTool, strict}, "<tool_call>?", "", 1},
		{modelOpens, "<think>Hm.</think>\n\n" + addCall, options{addTool, required}, "Hm.", "", 1},
		{turnsTemplate + "[THINK].", "[THINK]Hm.[/THINK]So.", nil, "Hm.", "So.", 0},
		{turnsTemplate + "<response></response>", "<think>Hm.</think><response>So.</response>", nil, "Hm.", "So.", 0},
		{gemmaTemplate, "<|channel>thought\nHm.\n<channel|>So.", nil, "Hm.", "So.", 0},
		{gemmaTemplate, "<|channel>thought\nHm.<channel|><|tool_call>call:add{a:1}<tool_call|>", options{addTool}, "Hm.", "", 1},
		{harmonyTemplate, harmonyStart + "<|channel|>final<|message|>So.", nil, "Hm.", "So.", 0},
		{harmonyTemplate, harmonyStart + "<|channel|>final<|message|>42", options{integer}, "Hm.", "42", 0},
		{harmonyTemplate, harmonyStart + "<|channel|>final<|message|>So.", options{addTool, strict}, "Hm.", "So.", 0},
		{
			harmonyTemplate, harmonyStart + "<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant" +
				`<|channel|>commentary to=functions.add <|constrain|>json<|message|>{"a": 1}`,
			options{addTool}, "Hm.", "Wait.", 1,
		},
		{
			harmonyTemplate, harmonyStart + `<|channel|>commentary to=functions.add <|constrain|>json<|message|>{"a": 1}`,
			options{addTool, required}, "Hm.", "", 1,
		},
	} {
		for _, special := range [][]string{nil, everyTag} {
			answer, err := play(t, special, c.template, c.script, hello, append(c.opts, split)...)
			if err != nil || answer.Reasoning != c.thoughts || answer.Text != c.text || len(answer.ToolCalls) != c.calls ||
				(answer.ReasoningTokens == 0) != (c.thoughts == "") {
				t.Errorf("%s: got %q in %d tokens, %q and %q, %v",
					c.script, answer.Reasoning, answer.ReasoningTokens, answer.Text, answer.ToolCalls, err)
			}
		}
	}
}

func TestThoughtsStayInTheTextUnlessSplit(t *testing.T) {
	for _, c := range []struct {
		special          []string
		template, script string
		opts             options
		text             string
	}{
		{nil, modelOpens, "<think>\nHm.\n</think>\n\nSo.", nil, "<think>\nHm.\n</think>\n\nSo."},
		{everyTag, modelOpens, "<think>\nHm.\n</think>\n\nSo.", options{addTool}, "\nHm.\n\n\nSo."},
		{nil, modelOpens, "<think>" + addCall + "</think>\n" + addCall, options{addTool}, "<think>" + addCall + "</think>"},
		{everyTag, harmonyTemplate, harmonyStart + "<|channel|>final<|message|>So.", nil, "analysisHm.assistantfinalSo."},
		{nil, templateOpens, "42", options{integer}, "42"},
		{everyTag, harmonyTemplate, "<|channel|>final<|message|>42", options{integer}, "42"},
		{nil, templateOpens, "Hm.</think>42", options{integer, pipeline.ReasoningEffort("low")}, "Hm.</think>42"},
	} {
		if answer, err := play(t, c.special, c.template, c.script, hello, c.opts...); answer.Text != c.text ||
			answer.Reasoning != "" || err != nil {
			t.Errorf("%s: got %q and %q, %v", c.script, answer.Reasoning, answer.Text, err)
		}
	}
}

// The actor skips a line for each token that is forced on it.
func TestABudgetEndsTheThoughts(t *testing.T) {
	for _, c := range []struct {
		template, script string
		budget, tokens   int
	}{
		{modelOpens, "<think>111111142", 5, 8},
		{templateOpens, "111142", 2, 4},
		{modelOpens, "<think>1142", 0, 3},
		{templateOpens, "42", 0, 0},
		{gemmaTemplate, "<|channel>thought111142", 2, -1},
	} {
		for _, opts := range []options{nil, {integer}} {
			if c.budget == 0 && opts != nil {
				c.script, c.tokens = "42", 0
			}
			answer, err := play(t, everyTag, c.template, c.script, hello, append(opts, split, pipeline.ReasoningBudget(c.budget))...)
			if err != nil || answer.Reasoning != strings.Repeat("1", c.budget) || answer.Text != "42" ||
				c.tokens >= 0 && answer.ReasoningTokens != c.tokens {
				t.Errorf("%s: got %q in %d tokens and %q, %v", c.script, answer.Reasoning, answer.ReasoningTokens, answer.Text, err)
			}
		}
	}
}

func TestEffortAndContinuationShapeThePrompt(t *testing.T) {
	const variables = `{{ enable_thinking }} {{ reasoning_effort }};`
	effort, goOn := pipeline.ReasoningEffort, pipeline.ContinueFinalMessage(true)
	final := func(content, thoughts string) []pipeline.Message {
		return []pipeline.Message{hello[0], {Role: "assistant", Content: content, Reasoning: thoughts}}
	}
	for _, c := range []struct {
		template               string
		messages               []pipeline.Message
		opts                   options
		script                 string
		prompt, thoughts, text string
	}{
		{variables, hello, nil, "", " ;", "", ""},
		{variables, hello, options{effort("none")}, "", "False none;", "", ""},
		{variables, hello, options{pipeline.ReasoningBudget(9)}, "", "True ;", "", ""},
		{variables + `{# <|channel|> #}`, hello, options{effort("max")}, "", "True high;", "", ""},
		{variables + `{# "none" 'high' #}`, hello, options{effort("minimal")}, "", "True high;", "", ""},
		{
			variables, hello, options{effort("low"), pipeline.TemplateVariables(map[string]any{"enable_thinking": 0})},
			"", "0 low;", "", "",
		},
		{templateOpens, hello, options{effort("none")}, "So.", "<think>\n\n</think>\n\n", "", "So."},
		{harmonyTemplate, hello, options{effort("none")}, "", "<|message|><|end|><|start|>assistant", "", ""},

		{templateOpens, final("It is ", ""), options{goOn}, " so.", "(assistant:It is ", "", " so."},
		{`{% for m in messages %}{{ m.content | trim }}.{% endfor %}`, final("It ", ""), options{goOn}, "", "Hello.It", "", ""},
		{modelOpens, final("<think>Let", ""), options{goOn}, " me.</think> So.", ":<think>Let", " me.", "So."},
		{modelOpens, final("", "Let"), options{goOn}, " me.</think> So.", "Hello)<think>\nLet", " me.", "So."},
		{modelOpens, final(`{"a": [1`, ""), options{goOn, pipeline.JSONObject()}, "2]}more", `{"a": [1`, "", "2]}"},
	} {
		g := stage(t, nil, c.template, c.script)
		answer, err := pipeline.Collect(g.Chat(t.Context(), c.messages, append(c.opts, split)...))
		if prompt := g.Tokenizer().Decode(answer.PromptIDs); err != nil || !strings.HasSuffix(prompt, c.prompt) ||
			answer.Reasoning != c.thoughts || answer.Text != c.text {
			t.Errorf("%q gives %q and %q, %v; want the prompt to end in %q", prompt, answer.Reasoning, answer.Text, err, c.prompt)
		}
	}
	for want, c := range map[string]struct {
		template string
		messages []pipeline.Message
		opts     options
	}{
		"one of none, minimal":    {modelOpens, hello, options{effort("much")}},
		"must be the assistant's": {modelOpens, hello, options{goOn}},
		"leaves out the final":    {"chat", final("It", ""), options{goOn}},
		"not the start of":        {modelOpens, final("It", ""), options{goOn, integer}},
	} {
		if _, err := play(t, nil, c.template, "", c.messages, c.opts...); !errors.Is(err, pipeline.ErrInvalidInput) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid input with %s", err, want)
		}
	}
}

func TestTheStopTextIsReported(t *testing.T) {
	for _, stop := range []string{"is", "<|end|>"} {
		answer, err := play(t, everyTag, "chat", "It is<|end|> so", hello, pipeline.Stop("so", stop))
		if err != nil || answer.StopText != stop {
			t.Errorf("got %q, %v; want %q", answer.StopText, err, stop)
		}
	}
}
