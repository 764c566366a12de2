package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
)

// requireValid has an independent validator check a text against a schema.
func requireValid(t *testing.T, schema []byte, text string) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	must(0, compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(schema)))))
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = compiler.MustCompile("schema.json").Validate(value)
	}
	if err != nil {
		t.Errorf("%q under %s: %v", text, schema, err)
	}
}

// checkSampledJSON samples some answers under each of the schemas, all at once.
func checkSampledJSON(t *testing.T, g *pipeline.Generator, samples int, opts ...pipeline.GenerateOption) {
	var schemas []json.RawMessage
	must(0, json.Unmarshal(must(os.ReadFile("testdata/schemas.json")), &schemas))
	texts := make([]string, samples*len(schemas))
	var group errgroup.Group
	for i := range texts {
		group.Go(func() error {
			answer, err := pipeline.Collect(g.Chat(t.Context(), asked("Describe a lighthouse in a few words of JSON."),
				append(slices.Clip(opts), pipeline.JSONSchema(schemas[i%len(schemas)]), pipeline.Temperature(1), pipeline.Seed(uint64(i)))...))
			if texts[i] = answer.Text; err == nil && answer.Reason != pipeline.FinishStop {
				err = fmt.Errorf("the answer did not end: %q", answer.Text)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	for i, text := range texts {
		requireValid(t, schemas[i%len(schemas)], text)
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(texts)))); distinct < len(texts)/2 {
		t.Errorf("only %d of %d answers differ", distinct, len(texts))
	}
}

// onCPU keeps a test off the simulated GPU, which "auto" finds once an earlier test has loaded it.
var onCPU = pipeline.Device(device.CPU())

func asked(prompt string) []pipeline.Message {
	return []pipeline.Message{{Role: "user", Content: prompt}}
}

// brevity makes a model readier to close its strings and objects.
func brevity(g *pipeline.Generator, bias float64) pipeline.GenerateOption {
	quote, _ := g.Tokenizer().ID(`"`)
	brace, _ := g.Tokenizer().ID("}")
	return pipeline.LogitBias(map[int]float64{quote: bias, brace: bias / 2})
}

// A model with random weights knows nothing of JSON, so the mask alone keeps these valid.
func TestSampledJSONIsValid(t *testing.T) {
	g := must(pipeline.OpenGenerator(t.Context(), "../weights/tiny-llama", onCPU))
	defer g.Close()
	checkSampledJSON(t, g, 20, brevity(g, 3), pipeline.MaxTokens(3000))
}

const weatherSchema = `{"type": "object", "required": ["city", "unit"], "additionalProperties": false,
	"properties": {"city": {"type": "string", "maxLength": 20}, "unit": {"enum": ["celsius", "fahrenheit"]}}}`

func checkForcedCalls(t *testing.T, name string, samples int) {
	tools := []pipeline.Tool{{Name: "weather", Parameters: []byte(weatherSchema)}, {Name: "time"}}
	schemas := map[string]string{"weather": weatherSchema, "time": `{"const": {}}`}
	for _, syntax := range []string{"hermes", "llama3"} {
		template := must(os.ReadFile("testdata/" + syntax + ".jinja"))
		g := must(pipeline.OpenGenerator(t.Context(), name, onCPU, pipeline.ChatTemplate(string(template))))
		defer g.Close()
		end, _ := g.Tokenizer().ID("<|im_end|>")
		readyToEnd := pipeline.LogitBias(map[int]float64{end: 2}) // Random weights may go on calling for any time.
		for i := range samples {
			choice, named := pipeline.ToolChoice(pipeline.ToolsRequired), i%2 == 0
			if named {
				choice = pipeline.CallTool("weather")
			}
			messages := asked("What is the weather in Paris?")
			answer := must(pipeline.Collect(g.Chat(t.Context(), messages,
				pipeline.Tools(tools...), choice, readyToEnd, pipeline.MaxTokens(1000), pipeline.Temperature(1), pipeline.Seed(uint64(i)))))
			calls := answer.ToolCalls
			if answer.Reason != pipeline.FinishToolCalls || answer.Text != "" || len(calls) == 0 ||
				named && (len(calls) > 1 || calls[0].Name != "weather") {
				t.Fatalf("%s: got %q and %q, ending with %s", syntax, answer.Text, calls, answer.Reason)
			}
			for _, call := range calls {
				requireValid(t, []byte(schemas[call.Name]), string(call.Arguments))
			}

			messages = append(messages, pipeline.Message{Role: "assistant", ToolCalls: calls},
				pipeline.Message{Role: "tool", ToolCallID: calls[0].ID, Content: "18 degrees"})
			next := must(pipeline.Collect(g.Chat(t.Context(), messages, pipeline.Tools(tools...), pipeline.MaxTokens(1))))
			if prompt := g.Tokenizer().Decode(next.PromptIDs); !strings.Contains(prompt, "18 degrees") {
				t.Errorf("the result is not in the next prompt: %s", prompt)
			}
		}
	}
}

func TestForcedCallsAreValid(t *testing.T) { checkForcedCalls(t, "../weights/tiny-llama", 6) }

func TestRealStructuredOutput(t *testing.T) {
	requireRealModels(t)
	const name = "HuggingFaceTB/SmolLM2-135M-Instruct"
	g := must(pipeline.OpenGenerator(t.Context(), name))
	defer g.Close()
	checkSampledJSON(t, g, 2, brevity(g, 6), pipeline.MaxTokens(1000))
	checkForcedCalls(t, name, 2)
}

// Whatever the syntax, the mask and the parser must agree on what a model with random weights has written.
func TestForcedCallsAreValidInEverySyntax(t *testing.T) {
	const schema = `{"type": "object", "required": ["text", "code", "list"], "additionalProperties": false, "properties": {
		"text": {"type": "string", "maxLength": 6}, "code": {"type": "string", "pattern": "^\\d{2}$"},
		"count": {"type": ["integer", "null"], "maximum": 9}, "unit": {"enum": ["1", true]},
		"list": {"type": "array", "maxItems": 2, "items": {"anyOf": [{"type": "boolean"}, {"type": "string", "maxLength": 3},
			{"type": "object", "propertyNames": {"maxLength": 2}, "maxProperties": 1, "additionalProperties": {"const": null}}]}}}}`
	for sign := range strings.FieldsSeq(`<|channel|> <|tool_call> <start_function_call> <tool_call><parameter= [CALL_ID] [ARGS]
		[TOOL_CALLS] <|tool_call_start|> <|/tool|> <|tool_call|> untaught`) {
		g := must(pipeline.OpenGenerator(t.Context(), "../weights/tiny-llama", onCPU,
			pipeline.ChatTemplate("{{ 'offered' if tools }} "+sign)))
		defer g.Close()
		for seed := range uint64(3) {
			answer := must(pipeline.Collect(g.Chat(t.Context(), asked("Hello"), pipeline.Temperature(1), pipeline.Seed(seed),
				pipeline.Tools(pipeline.Tool{Name: "f", Parameters: []byte(schema)}), pipeline.CallTool("f"))))
			if answer.Reason != pipeline.FinishToolCalls || answer.Text != "" || len(answer.ToolCalls) != 1 {
				t.Fatalf("%s: got %q and %q, ending with %s", sign, answer.Text, answer.ToolCalls, answer.Reason)
			}
			requireValid(t, []byte(schema), string(answer.ToolCalls[0].Arguments))
		}
	}
}
