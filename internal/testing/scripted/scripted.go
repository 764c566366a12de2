// Package scripted is a language model that says what a test tells it to.
package scripted

import (
	"sync"
	"testing"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// template has places for thoughts, tools, calls and results, as Qwen3's has.
const template = `{%- for tool in tools or [] %}{{ '<tools>' + tool | tojson + '</tools>\n' }}{% endfor %}
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\n' }}
{%- if m.reasoning_content %}{{ '<think>\n' + m.reasoning_content + '\n</think>\n\n' }}{% endif %}
{{- m.content or '' }}
{%- for call in m.tool_calls or [] %}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' + call.function.arguments | tojson }}
{{- '}\n</tool_call>' }}
{%- endfor %}{{ '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}
{%- if enable_thinking is false %}{{ '<think>\n\n</think>\n\n' }}{% endif %}
{%- endif %}`

// A Model answers one request at a time.
type Model struct {
	*pipeline.Generator

	mu           sync.Mutex
	script, read []int
}

// Open returns a model with the tokenizer and the caches of weights/tiny-llama, which is at the path.
func Open(t testing.TB, path string) *Model {
	m := new(Model)
	load := func(p nn.Params, config *llama.Config) actor { return actor{llama.Load(p, config), m} }
	var err error
	m.Generator, err = pipeline.OpenGenerator(t.Context(), path,
		pipeline.Architecture(llama.ParseConfig, load), pipeline.ChatTemplate(template), pipeline.Threads(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

// Say sets the next answer, which a stop token follows.
func (m *Model) Say(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.read = m.Tokenizer().Encode(text+"<|im_end|>", tokenizer.WithoutSpecialTokens()), nil
}

// FailAfter cuts the answer short with a panic, after that many tokens.
func (m *Model) FailAfter(tokens int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script[:tokens], -1)
}

// Read returns what the model has computed since Say: the part of the prompt that was not cached, and the answer.
func (m *Model) Read() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Tokenizer().Decode(m.read)
}

type actor struct {
	models.LanguageModel
	*Model
}

func (a actor) Info() models.LanguageInfo { return a.LanguageModel.Info() }

func (a actor) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	logits := a.LanguageModel.Forward(ids, step)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.read = append(a.read, tensor.ToSlice[int](ids)...)
	if logits.Dim(0) != 1 || len(a.script) == 0 {
		return logits
	}
	row := make([]float32, logits.Dim(1))
	row[a.script[0]], a.script = 100, a.script[1:]
	return tensor.FromSlice(logits, row, 1, len(row))
}
