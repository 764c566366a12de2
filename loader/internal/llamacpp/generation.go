package llamacpp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wick/wick/loader/internal/gguf"
)

// generationConfig returns what generation_config.json would hold.
func (m *Model) generationConfig() (object, error) {
	f, sampling := m.fields(tokenizerPrefix), m.fields(samplingPrefix)
	tokens := gguf.Get(f, "tokens", []string(nil))
	config := samplingConfig(sampling)
	config["eos_token_id"] = stopIDs(f, tokens)
	suppressed := slices.DeleteFunc(f.Ints("suppress_tokens"), func(id int) bool { return id < 0 || id >= len(tokens) })
	if len(suppressed) > 0 {
		config["suppress_tokens"] = suppressed
	}
	return config, cmp.Or(f.Err, sampling.Err)
}

var stopRoles = []string{"eos", "eot", "eom"}

// GGUF has room for few stop tokens and converters fill in fewer, so llama.cpp also knows these by their spelling.
var stopTokens = []string{
	"</s>", "<eos>", "[EOS]", "<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>",
	"<|im_end|>", "<|ifm|im_end|>", "<|eot_id|>", "<|eot|>", "<|eom_id|>", "<EOT>", "_<EOT>", "[EOT]", "[e~[",
	"<|end|>", "<end_of_turn>", "<end_of_utterance>", "<turn|>",
	"<|return|>", "<|call|>", "<|calls|>", "<|flush|>", "<|tool_response>",
}

// fillerTokens end a completion of code. Their spellings count only in a file that gives no id for the role.
var fillerTokens = map[string][]string{
	"fim_pad": {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"},
	"fim_rep": {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"},
	"fim_sep": {"<|file_sep|>", "<|plamo:file_separator|>"},
}

// stopIDs returns the tokens at which llama.cpp ends a generation.
func stopIDs(f *gguf.Fields, tokens []string) []int {
	stops := append([]int{}, f.Ints("eos_token_ids")...) // Ollama's key
	for _, role := range stopRoles {
		stops = append(stops, specialID(f, role))
	}
	spellings := slices.Clone(stopTokens)
	for role, usual := range fillerTokens {
		if id := specialID(f, role); id >= 0 {
			stops = append(stops, id)
		} else {
			spellings = append(spellings, usual...)
		}
	}
	if gguf.Get(f, "pre", "") == "flint" {
		spellings = append(spellings, "<|user|>", "<|observation|>")
	}
	for id, token := range tokens {
		if strings.IndexAny(token, "<[_") == 0 && slices.Contains(spellings, token) {
			stops = append(stops, id)
		}
	}
	slices.Sort(stops)
	inside := innerTokens(tokens)
	return slices.DeleteFunc(slices.Compact(stops), func(id int) bool {
		return id < 0 || id >= len(tokens) || slices.Contains(inside, tokens[id])
	})
}

// innerTokens returns the usual stop tokens that a vocabulary uses within an answer, as its other tokens show.
func innerTokens(tokens []string) (inner []string) {
	has := func(choices ...string) bool {
		return slices.ContainsFunc(choices, func(token string) bool { return slices.Contains(tokens, token) })
	}
	if has("<|call|>", "<|calls|>") && has("<|return|>", "<|flush|>") {
		inner = append(inner, "<|end|>")
	}
	if has("<|tool_response>", "<|plamo:eos|>", `<rfl:parameter name="`) {
		inner = append(inner, "</s>")
	}
	return inner
}
