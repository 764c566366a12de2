package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/wick/wick/server/internal/api"
	"github.com/wick/wick/server/internal/generate"
)

// maxChoices is OpenAI's limit on the answers to a request.
const maxChoices = 128

// generation holds the parameters that chat and text completions share. A nil one is left to the model's default.
type generation struct {
	generate.Sampling
	Model          string                `json:"model"`
	N              *int                  `json:"n"`
	MaxTokens      *int                  `json:"max_tokens"`
	Stop           api.OneOrMany[string] `json:"stop"`
	IgnoreEOS      bool                  `json:"ignore_eos"`
	ResponseFormat *responseFormat       `json:"response_format"`
	Stream         bool                  `json:"stream"`
	StreamOptions  struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	request generate.Request // what Check makes of all the parameters
}

// settle checks the shared parameters, and adds them to the request.
func (g *generation) settle() (err error) {
	r := &g.request
	r.Model, r.MaxTokens, r.Stop, r.IgnoreEOS, r.Sampling = g.Model, g.MaxTokens, g.Stop, g.IgnoreEOS, g.Sampling
	if r.Answers = *cmp.Or(g.N, new(1)); r.Answers < 1 || r.Answers > maxChoices {
		return api.BadParam("n", "must be from 1 to %d, not %d", maxChoices, r.Answers)
	}
	r.Format, err = g.ResponseFormat.convert("response_format")
	return cmp.Or(err, generate.CheckStops("stop", g.Stop))
}

// responseFormat has its schema where chat completions put it or, as the Responses API and llama.cpp's server take it,
// beside the type.
type responseFormat struct {
	Type       string      `json:"type"`
	JSONSchema namedSchema `json:"json_schema,omitzero"`
	namedSchema
}

type namedSchema struct {
	Schema json.RawMessage `json:"schema,omitempty"`
	Strict *bool           `json:"strict,omitempty"`

	// These change nothing, since the model does not see a schema.
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
}

func (f *responseFormat) convert(param string) (format generate.Format, _ error) {
	if f == nil {
		return format, nil
	}
	format.Object, format.Strict = f.Type == "json_object", cmp.Or(f.JSONSchema.Strict, f.Strict)
	if format.Schema = f.JSONSchema.Schema; api.IsNull(format.Schema) {
		format.Schema = f.Schema
	}
	switch hasSchema := !api.IsNull(format.Schema); {
	case !slices.Contains([]string{"text", "json_object", "json_schema"}, f.Type):
		return format, api.BadParam(param+".type", "must be text, json_object or json_schema, not %.40q", f.Type)
	case !api.IsNull(f.Schema) && !bytes.Equal(f.Schema, format.Schema):
		return format, api.BadParam(param+".schema", "differs from json_schema.schema; give one of them")
	case hasSchema && f.Type == "text":
		return format, api.BadParam(param+".type", "must be json_schema for the schema to be obeyed")
	case !hasSchema && f.Type == "json_schema":
		return format, api.BadParam(param, "is of type json_schema, and its schema is missing")
	}
	return format, nil
}
