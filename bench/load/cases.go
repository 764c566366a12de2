package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// template is an ordinary chat template, until a request's variables make it recurse or spin.
const template = `{% macro again() %}{{ again() }}{% endmacro %}
{%- if recurse %}{{ again() }}{% endif %}
{%- if spin %}{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}{% endif %}
{%- for m in messages %}<|im_start|>{{ m.role }}
{{ m.content }}<|im_end|>
{% endfor %}<|im_start|>assistant
`

type object = map[string]any

// A request is sent with its body as JSON.
type request struct {
	name, route string
	body        []byte
}

func newRequest(name, route string, fields object) request {
	body, err := json.Marshal(fields)
	if err != nil {
		panic(err)
	}
	return request{name, route, body}
}

func chat(name string, fields object) request {
	fields["messages"], fields["temperature"] = []object{{"role": "user", "content": "Hello"}}, 1
	return newRequest(name, "/v1/chat/completions", fields)
}

func structured(name string, n int, schema object) request {
	format := object{"type": "json_schema", "json_schema": object{"schema": schema}}
	return chat(name, object{"n": n, "response_format": format})
}

func withVariable(name, variable string, value any) request {
	return chat(name, object{"n": 16, "max_tokens": 16, "chat_template_kwargs": object{variable: value}})
}

// lengths is an anyOf of strings, each of another length.
func lengths(n int) object {
	schemas := make([]object, n)
	for i := range schemas {
		schemas[i] = object{"type": "string", "minLength": i + 1, "maxLength": i + 1}
	}
	return object{"anyOf": schemas}
}

var small = chat("small", object{"max_tokens": 64, "ignore_eos": true})

func costlyRequests() []request {
	words := make([]string, 20_000)
	for i := range words {
		words[i] = fmt.Sprint("word", i)
	}
	messages, banned := slices.Repeat([]object{{"role": "user"}}, 99_000), object{}
	for id := range 320 {
		banned[fmt.Sprint(id)] = -1e39
	}
	return []request{
		structured("enum", 128, object{"enum": words}),
		withVariable("long-variable", "unused", strings.Repeat("a", 4_000_000)),
		withVariable("many-variables", "unused", make([]int, 2_000_000)),
		newRequest("long-word", "/v1/completions", object{"prompt": strings.Repeat("a", 2_000_000)}),
		newRequest("many-messages", "/v1/chat/completions", object{"messages": messages}),
		withVariable("recursion", "recurse", true),
		withVariable("loops", "spin", true),
		structured("any-of-100", 8, lengths(100)),
		structured("any-of-1000", 8, lengths(1000)),
		chat("banned", object{"logit_bias": banned, "response_format": object{"type": "json_object"}}),
		chat("many-answers", object{"n": 128, "ignore_eos": true}),
	}
}
