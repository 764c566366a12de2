package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// A tool is described under "function" for chat completions, and beside its type for the Responses API.
type tool struct {
	Type     string         `json:"type"`
	Function *generate.Tool `json:"function"`
	generate.Tool
}

func (t *tool) Refusal() string {
	if t.Type == "function" || t.Type == "" {
		return ""
	}
	return fmt.Sprintf("offer tools of type function, not %.40q", t.Type)
}

func (t *tool) convert() generate.Tool {
	function := *cmp.Or(t.Function, &t.Tool)
	function.Strict = cmp.Or(function.Strict, t.Strict)
	return function
}

// A toolChoice is a mode, a tool, or a mode among some of the tools.
type toolChoice struct {
	tool
	allowedTools
	Allowed *allowedTools `json:"allowed_tools"`
}

type allowedTools struct {
	Mode  string `json:"mode"`
	Tools []tool `json:"tools"`
}

func (c *toolChoice) FromText(mode string) { c.Mode = mode }

func (c *toolChoice) Refusal() string {
	switch c.Type {
	case "allowed_tools":
		return ""
	case "":
		return "give it a type"
	}
	return c.tool.Refusal()
}

func addTools(r *generate.Request, tools []tool, choice toolChoice) error {
	for i, t := range tools {
		if t.Type == "" {
			return api.BadParam(fmt.Sprintf("tools[%d].type", i), "is missing; it must be function")
		}
		r.Tools = append(r.Tools, t.convert())
	}
	allowed := *cmp.Or(choice.Allowed, &choice.allowedTools)
	switch {
	case choice.Type == "allowed_tools":
		names := map[string]bool{}
		for _, t := range allowed.Tools {
			names[t.convert().Name] = true
		}
		r.Tools = slices.DeleteFunc(r.Tools, func(t generate.Tool) bool { return !names[t.Name] })
		if len(r.Tools) < len(names) {
			return api.BadParam("tool_choice", "allows a tool that is not among the tools")
		}
	case choice.Allowed != nil:
		return api.BadParam("tool_choice.allowed_tools", "needs the type allowed_tools")
	case choice.Type == "function":
		r.CallTool = new(choice.convert().Name)
	}
	mode, known := generate.ToolModes[cmp.Or(allowed.Mode, "auto")]
	if r.ToolChoice = mode; !known {
		return api.BadParam("tool_choice", "must be auto, none, required or a function")
	}
	return nil
}

type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Name      string `json:"name,omitempty"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func newToolCall(id, name, arguments string) toolCall {
	call := toolCall{ID: id}
	if call.Function.Name, call.Function.Arguments = name, arguments; id != "" {
		call.Type = "function"
	}
	return call
}

// earlierCall is a call that a conversation holds. Its arguments may be any text, as a model has written them.
func earlierCall(param, id, name, arguments string) (pipeline.ToolCall, error) {
	if name == "" {
		return pipeline.ToolCall{}, api.BadParam(param, "must have a name")
	}
	return pipeline.ToolCall{ID: id, Name: name, Arguments: json.RawMessage(cmp.Or(arguments, "{}"))}, nil
}
