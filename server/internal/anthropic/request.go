package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

type messageRequest struct {
	generate.Sampling
	Model      string      `json:"model"`
	System     []part      `json:"system"`
	Messages   []message   `json:"messages"`
	MaxTokens  *int        `json:"max_tokens"`
	Stop       []string    `json:"stop_sequences"`
	Stream     bool        `json:"stream"`
	Tools      []tool      `json:"tools"`
	ToolChoice *toolChoice `json:"tool_choice"`
	Thinking   struct {
		Type    string `json:"type"`
		Budget  *int   `json:"budget_tokens"`
		Display string `json:"display"`
	} `json:"thinking"`
	OutputConfig struct {
		Effort string  `json:"effort"`
		Format *format `json:"format"`
	} `json:"output_config"`
	OutputFormat *format `json:"output_format"` // the same, where it was at first

	ContextManagement struct {
		Edits []edit `json:"edits"`
	} `json:"context_management"`

	request generate.Request // what Check makes of all the parameters
}

func (q *messageRequest) Check() (err error) {
	r := &q.request
	r.Model, r.MaxTokens, r.Stop, r.Sampling = q.Model, q.MaxTokens, q.Stop, q.Sampling
	if r.Messages, err = conversation(q.System, q.Messages); err != nil {
		return err
	}
	r.Continue = generate.EndsWithAssistant(r.Messages)
	if format := cmp.Or(q.OutputConfig.Format, q.OutputFormat); format != nil {
		r.Format.Schema = format.Schema
	}
	for _, t := range q.Tools {
		r.Tools = append(r.Tools, t.convert())
	}
	if choice := q.ToolChoice; choice != nil {
		if r.ToolChoice, r.ParallelCalls = toolModes[choice.Type], new(!choice.Single); choice.Type == "tool" {
			r.CallTool = &choice.Name
		}
	}
	switch q.Thinking.Type {
	case "", "disabled": // Programs that do not ask for thoughts expect the first block to be text.
		r.Effort = "none"
	case "enabled", "adaptive":
		r.Effort, r.ThoughtBudget = cmp.Or(q.OutputConfig.Effort, "medium"), q.Thinking.Budget
	default:
		return api.BadParam("thinking.type", "must be enabled, adaptive or disabled, not %.40q", q.Thinking.Type)
	}
	return generate.CheckStops("stop_sequences", q.Stop)
}

type format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

func (f *format) Refusal() string {
	if f.Type != "json_schema" || api.IsNull(f.Schema) {
		return "give it the type json_schema, and a schema"
	}
	return ""
}

// An edit asks the server to drop parts of the conversation. Coding agents send one that keeps everything.
type edit struct {
	Type string          `json:"type"`
	Keep json.RawMessage `json:"keep"`
}

func (e *edit) Refusal() string {
	if !strings.HasPrefix(e.Type, "clear_thinking") || string(e.Keep) != `"all"` {
		return "shorten the conversation in the client"
	}
	return ""
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
	Strict      *bool           `json:"strict"`
}

func (t *tool) Refusal() string {
	if t.Type != "" && t.Type != "custom" {
		return fmt.Sprintf("offer tools of your own, with an input_schema, not %.40q", t.Type)
	}
	return ""
}

func (t *tool) convert() generate.Tool {
	function := pipeline.Tool{Name: t.Name, Description: t.Description, Parameters: t.Schema}
	return generate.Tool{Tool: function, Strict: t.Strict}
}

type toolChoice struct {
	Type   string `json:"type"`
	Name   string `json:"name"`
	Single bool   `json:"disable_parallel_tool_use"`
}

var toolModes = map[string]pipeline.ToolMode{
	"auto": pipeline.ToolsAuto, "none": pipeline.ToolsNone,
	"any": pipeline.ToolsRequired, "tool": pipeline.ToolsRequired,
}

func (c *toolChoice) Refusal() string {
	if _, known := toolModes[c.Type]; !known {
		return "its type must be auto, any, tool or none"
	}
	return ""
}
