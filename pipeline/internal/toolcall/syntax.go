// Package toolcall reads, writes and forces the ways in which models call tools.
package toolcall

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
)

// A Syntax is a way to write calls. They come in groups: an opening, one call or more, and a closing.
//
// Where a field lists several texts, the first is the one to write. In reading, white space may differ, except within
// the tag that an opening starts with.
type Syntax struct {
	sign string // a regular expression that finds the syntax in a chat template

	open      []string // an opening without a tag counts only at the start of the answer
	call      []string // with $name, $arguments, $id, and $any for a few words that mean nothing
	separator string   // between the calls of a group; without one, a group is one call
	close     string
	between   string // two groups
	single    bool   // a turn has one call at most
	notation  *grammar.Notation

	End      string // a token with which the model waits for the results
	prompt   string // tells of the $tools, if the template does not
	shortIDs bool   // the template wants ids of nine letters and digits
}

const jsonCall = `{"name": "$name", "arguments": $arguments}`

// syntaxes are tried in order.
var syntaxes = []*Syntax{
	harmony,
	{ // Gemma 4
		sign: `<\|tool_call>`, open: []string{"<|tool_call>"}, call: []string{"call:$name$arguments"},
		close: "<tool_call|>", End: "<|tool_response>",
		notation: &grammar.Notation{Quote: `<|"|>`, BareKeys: true, SortedKeys: true, Compact: true},
	},
	{ // FunctionGemma
		sign: `<start_function_call>`, open: []string{"<start_function_call>"}, call: []string{"call:$name$arguments"},
		close: "<end_function_call>", End: "<start_function_response>",
		notation: &grammar.Notation{Quote: "<escape>", BareKeys: true, SortedKeys: true, Compact: true},
	},
	{ // Qwen3.5 and Qwen3-Coder
		sign: `(?s)<tool_call>.*<parameter=`, open: []string{"<tool_call>\n"},
		call: []string{"<function=$name>\n$arguments</function>"}, close: "\n</tool_call>", between: "\n",
		notation: &grammar.Notation{
			Frame: &grammar.Frame{BeforeKey: "<parameter=", AfterKey: ">\n", AfterValue: "\n</parameter>\n", RawStrings: true},
		},
	},
	{ // Mistral Small 3.2
		sign: `\[CALL_ID\]`, open: []string{"[TOOL_CALLS]"}, shortIDs: true,
		call: []string{"$name[CALL_ID]$id[ARGS]$arguments", "$name[ARGS]$arguments"},
	},
	{ // Ministral 3 and Devstral
		sign: `\[ARGS\]`, open: []string{"[TOOL_CALLS]"}, call: []string{"$name[ARGS]$arguments"}, shortIDs: true,
	},
	{ // Mistral 7B, Nemo and Mixtral
		sign: `\[TOOL_CALLS\]`, open: []string{"[TOOL_CALLS][", "[TOOL_CALLS] ["}, call: []string{jsonCall},
		separator: ", ", close: "]", shortIDs: true,
	},
	{ // LFM2
		sign: `<\|tool_call_start\|>|List of tools: `, open: []string{"<|tool_call_start|>["},
		call: []string{"$name($arguments)"}, separator: ", ", close: "]<|tool_call_end|>",
		notation: &grammar.Notation{
			True: "True", False: "False", Null: "None", Frame: &grammar.Frame{AfterKey: "=", Separator: ", "},
		},
	},
	{ // Phi-4-mini
		sign: `<\|/tool\|>`, open: []string{"<|tool_call|>[", "functools[", "["}, call: []string{jsonCall},
		separator: ", ", close: "]<|/tool_call|>", prompt: "<|tool|>[$tools]<|/tool|>",
	},
	{ // Granite 3
		sign: `<\|tool_call\|>`, open: []string{"<|tool_call|>[", "<tool_call>[", "["}, call: []string{jsonCall},
		separator: ", ", close: "]",
	},
	hermes,
	{ // Llama 3
		sign: `(?s)<\|python_tag\|>|"name":.*"parameters":|"parameters":.*"name":`, open: []string{"", "<|python_tag|>"},
		call: []string{`{"name": "$name", "parameters": $arguments}`}, single: true,
	},
}

// harmony is gpt-oss's.
var harmony = &Syntax{
	sign: `<\|channel\|>`,
	open: []string{"<|channel|>commentary to=functions.", "<|channel|>analysis to=functions.", " to=functions."},
	call: []string{
		"$name <|constrain|>json<|message|>$arguments", "$name<|channel|>commentary json<|message|>$arguments",
		"$name$any<|message|>$arguments",
	},
	single: true, End: "<|call|>",
}

// hermes is also the syntax of Qwen2.5, Qwen3, SmolLM3 and Granite 4, and the one that Wick teaches to other models.
var hermes = &Syntax{
	sign: `<tool_call>`, open: []string{"<tool_call>\n"}, call: []string{jsonCall},
	close: "\n</tool_call>", between: "\n",
	// Small models call no tool without the example.
	prompt: "\n\nYou can call these tools:\n[$tools]\n\nYou know nothing that a tool can tell you, so call it. " +
		"If no tool fits, answer in plain text. For example, if there were a tool get_time:\n\n" +
		"user\nWhat time is it in Oslo?\nassistant\n" +
		"<tool_call>\n{\"name\": \"get_time\", \"arguments\": {\"place\": \"Oslo\"}}\n</tool_call>",
}

// detect returns the syntax that a chat template teaches, or nil.
func detect(template string) *Syntax {
	if strings.Contains(template, "<arg_key>") { // GLM puts XML of its own between Hermes' tags.
		return nil
	}
	for _, s := range syntaxes {
		if regexp.MustCompile(s.sign).MatchString(template) {
			return s
		}
	}
	return nil
}

// Tags returns the texts that the syntax is made of.
func (s *Syntax) Tags() []string {
	tags := slices.Concat(s.open, s.call, []string{s.close})
	if s.notation != nil {
		tags = append(tags, s.notation.Quote)
	}
	return tags
}

// tagOf returns the start of an opening, by which it is told from text. It is empty if the opening has no tag.
func tagOf(open string) string {
	if end := strings.IndexAny(open, ">]"); end >= 0 {
		return open[:end+1]
	} else if open == "[" {
		return ""
	}
	return strings.TrimSpace(open)
}

// parts cuts a call's form into literal texts and placeholders.
var parts = regexp.MustCompile(`\$(name|arguments|id|any)|[^$]+`)

func partsOf(form string) []string { return parts.FindAllString(form, -1) }
