package pipeline_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// actor is a model that wants to say its lines, a token a step.
type actor struct {
	lines []int
	vocab int
}

func (a *actor) Info() models.LanguageInfo {
	return models.LanguageInfo{VocabSize: a.vocab, ContextLength: 1000}
}

func (a *actor) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	rows := step.Outputs(ids.Reshape(-1, 1)).Dim(0)
	logits := make([]float32, rows*a.vocab)
	if rows > 0 && len(a.lines) > 0 {
		logits[a.lines[0]], a.lines = 10, a.lines[1:]
	}
	return tensor.FromSlice(ids, logits, rows, a.vocab)
}

var (
	hello    = []pipeline.Message{{Role: "user", Content: "Hello"}}
	everyTag = strings.Fields(`<tool_call> <|python_tag|> <think> </think> [THINK] [/THINK] <|channel> <channel|>
		<|tool_call> <tool_call|> <|channel|> <|message|> <|start|> <|end|> <|constrain|>`)
)

// stage returns a model that says the script and stops. Its tokenizer has a special token for each of the tags.
func stage(t *testing.T, tags []string, template, script string) *pipeline.Generator {
	source := string(succeed(os.ReadFile("../weights/tiny-llama/tokenizer.json")))
	size, added := succeed(tokenizer.Parse([]byte(source))).Size(), ""
	for i, tag := range tags {
		added += fmt.Sprintf(`{"id": %d, "content": %q, "special": true},`, size+i, tag)
	}
	source = regexp.MustCompile(`"added_tokens":\s*\[`).ReplaceAllString(source, "${0}"+added)
	tok := succeed(tokenizer.Parse([]byte(source)))
	model := &actor{tok.Encode(script + "<|im_end|>"), tok.Size()}
	g := succeed(pipeline.NewGenerator(model, tok, device.CPU(), pipeline.ChatTemplate(template),
		pipeline.Defaults(pipeline.StopIDs(model.lines[len(model.lines)-1]))))
	t.Cleanup(func() { g.Close() })
	return g
}

func play(
	t *testing.T, tags []string, template, script string, messages []pipeline.Message, opts ...pipeline.GenerateOption,
) (pipeline.Answer, error) {
	return pipeline.Collect(stage(t, tags, template, script).Chat(t.Context(), messages, opts...))
}

func perform(t *testing.T, template, script string, opts ...pipeline.GenerateOption) (pipeline.Answer, error) {
	return play(t, everyTag, template, script, hello, opts...)
}

const (
	hermesTemplate  = `{% if tools %}offered{% endif %} <tool_call>`
	llamaTemplate   = `{% if tools %}offered{% endif %} <|python_tag|>`
	foreignTemplate = `{% if tools %}offered{% endif %} <unknown_call>`
)

var addTool = pipeline.Tools(pipeline.Tool{Name: "add", Parameters: []byte(`{"properties": {"a": {"type": "integer"}}}`)})

func TestScriptedToolCalls(t *testing.T) {
	const call = addCall
	strict := pipeline.StrictTools("add")
	required := pipeline.ToolChoice(pipeline.ToolsRequired)
	for _, c := range []struct {
		template, script string
		opts             options
		text             string
		calls            int
		reason           pipeline.FinishReason
	}{
		{hermesTemplate, "No need. ", nil, "No need. ", 0, "stop"},
		{hermesTemplate, "Voilà:\n" + call + "\n" + call, nil, "Voilà:", 2, "tool_calls"},
		{hermesTemplate, call + call, options{pipeline.ParallelToolCalls(false)}, "", 1, "tool_calls"},
		{hermesTemplate, call, options{pipeline.MaxTokens(3)}, "<tool_call>\n{", 0, "length"},
		{hermesTemplate, call + "\n" + call, options{required}, "", 2, "tool_calls"},
		{hermesTemplate, call + "\n" + call, options{pipeline.CallTool("add")}, "", 1, "tool_calls"},
		{hermesTemplate, call, options{integer}, "", 1, "tool_calls"},
		{hermesTemplate, "42", options{integer}, "42", 0, "stop"},
		{hermesTemplate, "1 <t <<tool_call " + call, options{strict}, "1 <t <<tool_call", 1, "tool_calls"},
		{hermesTemplate, "{No need} <", options{strict}, "{No need} <", 0, "stop"},
		{llamaTemplate, " No {need}", options{strict}, " No {need}", 0, "stop"},
		{llamaTemplate, ` {"name": "add", "parameters": {"a": 1}}`, options{strict}, "", 1, "tool_calls"},
		{foreignTemplate, call, options{required}, "", 1, "tool_calls"},
		{"chat", "Well. " + call, nil, "Well.", 1, "tool_calls"},
		{"chat", "{No need}", nil, "{No need}", 0, "stop"},
		{llamaTemplate, `<|python_tag|>{"name": "add", "parameters": {"a": 1}}`, nil, "", 1, "tool_calls"},
		{llamaTemplate, `{"name": "add", "parameters": {"a": 1}}`, options{required}, "", 1, "tool_calls"},
		{llamaTemplate, `{"name": "add"}`, options{pipeline.ToolChoice(pipeline.ToolsNone)}, `{"name": "add"}`, 0, "stop"},
	} {
		answer, err := perform(t, c.template, c.script, append(c.opts, addTool)...)
		if err != nil || answer.Text != c.text || len(answer.ToolCalls) != c.calls || answer.Reason != c.reason {
			t.Errorf("%s: got %q and %q, ending with %q, %v", c.script, answer.Text, answer.ToolCalls, answer.Reason, err)
		}
		ids := map[string]bool{"": true}
		for _, call := range answer.ToolCalls {
			if call.Name != "add" || string(call.Arguments) != `{"a": 1}` || ids[call.ID] {
				t.Errorf("%s: got the call %q", c.script, call)
			}
			ids[call.ID] = true
		}
	}
}

func TestStrictToolsOverruleTheModel(t *testing.T) {
	schema := []byte(`{"const": {"a": 1}}`)
	tools := pipeline.Tools(pipeline.Tool{Name: "strict", Parameters: schema}, pipeline.Tool{Name: "lax", Parameters: schema})
	for template, format := range map[string]string{
		hermesTemplate: "Yes.<tool_call>\n" + `{"name": %q, "arguments": {"a": 2}}` + "\n</tool_call>",
		llamaTemplate:  `{"name": %q, "parameters": {"a": 2}}`,
	} {
		for name, want := range map[string]string{"strict": `{"a": 1}`, "lax": `{"a": 2}`} {
			answer, err := perform(t, template, fmt.Sprintf(format, name), tools, pipeline.StrictTools("strict"))
			if err != nil || len(answer.ToolCalls) != 1 || string(answer.ToolCalls[0].Arguments) != want {
				t.Errorf("%s: got %q and %q, %v; want %s", name, answer.Text, answer.ToolCalls, err, want)
			}
		}
	}
}

func TestAModelThatIsOnlyToldOfToolsIsKeptToThem(t *testing.T) {
	tool := pipeline.Tool{Name: "add", Parameters: []byte(`{"const": {"a": 2}, "contains": {}}`)}
	answer, err := perform(t, turnsTemplate, addCall, pipeline.Tools(tool))
	if err != nil || len(answer.ToolCalls) != 1 || string(answer.ToolCalls[0].Arguments) != `{"a": 2}` {
		t.Errorf("got %q and %q, %v", answer.Text, answer.ToolCalls, err)
	}
}

func TestACompleteValueEndsTheAnswer(t *testing.T) {
	answer, err := perform(t, "chat", "{}", pipeline.JSONObject(), pipeline.StopIDs(), pipeline.MaxTokens(2))
	if err != nil || answer.Text != "{}" || answer.Reason != pipeline.FinishStop {
		t.Errorf("got %q, ending with %q, %v", answer.Text, answer.Reason, err)
	}
}

func TestRefusedToolsAndSchemas(t *testing.T) {
	tool := func(schema string) pipeline.GenerateOption {
		return pipeline.Tools(pipeline.Tool{Name: "f", Parameters: []byte(schema)})
	}
	for _, c := range []struct {
		template, want string
		a, b           pipeline.GenerateOption
	}{
		{"", "no chat template", addTool, pipeline.CallTool("add")},
		{hermesTemplate, `"sub" is not among`, addTool, pipeline.CallTool("sub")},
		{hermesTemplate, `"sub" is not among`, addTool, pipeline.StrictTools("sub")},
		{hermesTemplate, "no tools", pipeline.Tools(), pipeline.ToolChoice(pipeline.ToolsRequired)},
		{hermesTemplate, "not a tool choice", addTool, pipeline.ToolChoice(7)},
		{hermesTemplate, "a name of its own", pipeline.Tools(pipeline.Tool{Name: "f"}, pipeline.Tool{Name: "f"}), pipeline.CallTool("f")},
		{hermesTemplate, `the tool "f": at "#", the keyword "not"`, tool(`{"not": {}}`), pipeline.CallTool("f")},
		{hermesTemplate, "no object", tool(`{"type": "string"}`), pipeline.CallTool("f")},
		{"chat", "limit of 2", pipeline.JSONSchema([]byte(`{"items": {"items": {}}}`)), pipeline.MaxSchemaDepth(2)},
		{"chat", "not JSON", pipeline.JSONSchema(nil), pipeline.MaxTokens(1)},
	} {
		if _, err := perform(t, c.template, "", c.a, c.b); !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an invalid input with %s", err, c.want)
		}
	}
}
