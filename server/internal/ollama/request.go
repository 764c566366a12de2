package ollama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// generation holds the parameters that /api/chat and /api/generate share.
type generation struct {
	Model       string          `json:"model"`
	Stream      *bool           `json:"stream"`
	Format      json.RawMessage `json:"format"`
	Think       json.RawMessage `json:"think"`
	KeepAlive   keepAlive       `json:"keep_alive"`
	LogProbs    bool            `json:"logprobs"`
	TopLogProbs int             `json:"top_logprobs"`
	Options     options         `json:"options"`

	request generate.Request // what Check makes of all the parameters
}

func (g *generation) settle() (err error) {
	r := &g.request
	r.Model, r.KeepAlive = g.Model, g.KeepAlive.duration
	switch {
	case api.IsEmpty(g.Format):
	case string(g.Format) == `"json"`:
		r.Format.Object = true
	case g.Format[0] == '{':
		r.Format.Schema = g.Format
	default:
		return api.BadParam("format", `must be "json" or a JSON schema`)
	}
	switch think := string(g.Think); {
	case think == "true":
		r.Effort = "medium"
	case think == "false":
		r.Effort = "none"
	case !api.IsNull(g.Think) && json.Unmarshal(g.Think, &r.Effort) != nil:
		return api.BadParam("think", `must be true, false or a level such as "low"`)
	}
	r.LogProbs, err = generate.TopLogProbs(g.LogProbs, g.TopLogProbs)
	return cmp.Or(err, g.Options.addTo(r))
}

type options struct {
	generate.Sampling
	NumPredict    int      `json:"num_predict"`
	Stop          []string `json:"stop"`
	RepeatPenalty *float64 `json:"repeat_penalty"`
	RepeatLastN   *int     `json:"repeat_last_n"`

	// These are accepted while they are off.
	TypicalP        *float64 `json:"typical_p"`
	TailFree        *float64 `json:"tfs_z"`
	Mirostat        int      `json:"mirostat"`
	PenalizeNewline *bool    `json:"penalize_newline"`
}

func (o *options) addTo(r *generate.Request) error {
	r.Sampling, r.Stop = o.Sampling, o.Stop
	r.RepetitionPenalty = cmp.Or(o.RepeatPenalty, o.RepetitionPenalty)
	if o.NumPredict > 0 {
		r.MaxTokens = &o.NumPredict
	}
	if o.Seed != nil && *o.Seed == -1 {
		r.Seed = nil
	}
	window := *cmp.Or(o.RepeatLastN, new(-1))
	if window == 0 {
		r.RepetitionPenalty = new(1.0)
	}
	isOn := func(setting *float64) bool { return setting != nil && *setting != 1 }
	switch penalises := isOn(r.RepetitionPenalty); {
	case penalises && window > 0:
		return api.Unsupported("options.repeat_last_n", "repeat_penalty covers the whole text, so leave it out")
	case penalises && o.PenalizeNewline != nil && !*o.PenalizeNewline:
		return api.Unsupported("options.penalize_newline", "repeat_penalty covers every token, so leave it out")
	case isOn(o.TypicalP):
		return api.Unsupported("options.typical_p", "use top_p or min_p")
	case isOn(o.TailFree):
		return api.Unsupported("options.tfs_z", "use top_p or min_p")
	case o.Mirostat != 0:
		return api.Unsupported("options.mirostat", "use temperature, with top_p or min_p")
	}
	return generate.CheckStops("options.stop", o.Stop)
}

type chatRequest struct {
	generation
	Messages []message `json:"messages"`
	Tools    []struct {
		Type     string        `json:"type"`
		Function generate.Tool `json:"function"`
	} `json:"tools"`

	// Ollama's API lacks these, which the provider for Vercel's AI SDK sends.
	ToolChoice      toolChoice `json:"tool_choice"`
	Temperature     *float64   `json:"temperature"`
	TopP            *float64   `json:"top_p"`
	MaxOutputTokens int        `json:"max_output_tokens"`
}

type toolChoice struct {
	Type string  `json:"type"`
	Name *string `json:"name"`
}

func (c *toolChoice) FromText(mode string) { c.Type = mode }

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"thinking,omitempty"`
	Images     []string   `json:"images,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolName   string     `json:"tool_name,omitempty"`
	Name       string     `json:"name,omitempty"` // the same, as older programs write it
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Index     int             `json:"index"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

func (c *chatRequest) Check() error {
	r := &c.request
	for i, given := range c.Messages {
		m, err := given.convert(fmt.Sprintf("messages[%d].", i))
		if err != nil {
			return err
		}
		r.Messages = append(r.Messages, m)
	}
	r.Continue = generate.EndsWithAssistant(r.Messages)
	for _, tool := range c.Tools {
		r.Tools = append(r.Tools, tool.Function)
	}
	mode, known := generate.ToolModes[cmp.Or(c.ToolChoice.Type, "auto")]
	if r.ToolChoice, r.CallTool = mode, c.ToolChoice.Name; !known && r.CallTool == nil {
		return api.BadParam("tool_choice", "must be auto, none, required or a function")
	}
	o := &c.Options
	o.Temperature, o.TopP = cmp.Or(o.Temperature, c.Temperature), cmp.Or(o.TopP, c.TopP)
	o.NumPredict = cmp.Or(o.NumPredict, c.MaxOutputTokens)
	return c.settle()
}

func (m message) convert(path string) (generate.Message, error) {
	out := generate.TextMessage(m.Role, m.Content)
	out.Name, out.Reasoning, out.ToolCallID = cmp.Or(m.ToolName, m.Name), m.Thinking, m.ToolCallID
	if !slices.Contains([]string{"system", "user", "assistant", "tool"}, m.Role) {
		return out, api.BadParam(path+"role", "must be system, user, assistant or tool, not %.40q", m.Role)
	}
	for i, image := range m.Images { // They go before the text.
		param := fmt.Sprintf("%simages[%d]", path, i)
		out.Parts = slices.Insert(out.Parts, i, generate.Part{Image: &generate.Image{Param: param, Source: image}})
	}
	for i, given := range m.ToolCalls {
		call := pipeline.ToolCall{ID: given.ID, Name: given.Function.Name, Arguments: given.Function.Arguments}
		if call.Name == "" {
			return out, api.BadParam(fmt.Sprintf("%stool_calls[%d].function", path, i), "must have a name")
		}
		if api.IsNull(call.Arguments) {
			call.Arguments = json.RawMessage("{}")
		}
		out.ToolCalls = append(out.ToolCalls, call)
	}
	return out, nil
}

type generateRequest struct {
	generation
	Prompt  string   `json:"prompt"`
	System  string   `json:"system"`
	Raw     bool     `json:"raw"`
	Context []int    `json:"context"`
	Images  []string `json:"images"`
}

func (g *generateRequest) Check() error {
	r := &g.request
	switch {
	case g.Raw && (g.System != "" || len(g.Context)+len(g.Images) > 0):
		return api.BadParam("raw", "cannot go with system, context or images")
	case len(g.Context) > 0 && len(g.Images) > 0:
		return api.BadParam("context", "cannot go with images; use /api/chat")
	case g.Prompt == "" && len(g.Images) == 0:
	case g.Raw:
		r.Prompts = []pipeline.Input{pipeline.TextInput(g.Prompt)}
	default:
		if g.System != "" {
			r.Messages = append(r.Messages, generate.TextMessage("system", g.System))
		}
		question, err := message{Role: "user", Content: g.Prompt, Images: g.Images}.convert("")
		if err != nil {
			return err
		}
		r.Messages, r.Context = append(r.Messages, question), g.Context
	}
	return g.settle()
}
