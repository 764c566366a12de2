package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A surface is a set of names that scripts and clients rely on, each as "owner: name type".
type surface map[string]bool

func TestTheSurfaceIsAsRecorded(t *testing.T) {
	const record = "testdata/surface.txt"
	found := surface{}
	found.addFlags(newRootCommand())
	found.addResults(t)
	found.addRoutes(t)

	text, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	var owner string
	for line := range strings.Lines(string(text)) {
		switch entry := strings.TrimSpace(line); {
		case entry == "" || entry[0] == '#':
		case line[0] != ' ':
			owner = entry
		case !found[owner+": "+entry]:
			t.Errorf("promised, and gone: %s: %s", owner, entry)
		default:
			delete(found, owner+": "+entry)
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(found)) {
		t.Errorf("new, so add it to %s: %s", record, entry)
	}
}

func (s surface) addFlags(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		names := strings.TrimSuffix("--"+flag.Name+" -"+flag.Shorthand, " -")
		s[cmd.CommandPath()+": "+names+" "+flag.Value.Type()] = true
	})
	for _, sub := range cmd.Commands() {
		s.addFlags(sub)
	}
}

// addJSON adds the fields of each line that is a JSON object, or an event that holds one.
func (s surface) addJSON(t *testing.T, owner, text string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimPrefix(line, "data: "); strings.HasPrefix(line, "{") {
			var value any
			if err := json.Unmarshal([]byte(line), &value); err != nil {
				t.Fatalf("%s: %v", owner, err)
			}
			s.addValue(owner+": ", value)
		}
	}
}

func (s surface) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		if strings.HasSuffix(path, ".config") || strings.HasSuffix(path, ".logprobs.top_logprobs[]") { // The keys are the model's.
			s[path+" object"] = true
			return
		}
		for key, field := range value {
			s.addValue(path+"."+key, field)
		}
	case []any:
		for _, element := range value {
			s.addValue(path+"[]", element)
		}
	case float64:
		s[path+" number"] = true
	case nil:
	default:
		s[fmt.Sprintf("%s %T", path, value)] = true
	}
}

func (s surface) addResults(t *testing.T) {
	cacheWith(t, "tiny-bert")
	for _, args := range [][]string{
		{"answer", "-m", tinyAnswerer, "--question", "why"},
		{"bench", "-m", tinyLlama, "-p", "2", "-n", "2", "--repeat", "1"},
		{"chat", "-m", tinyLlama, "-n", "4", "--chat-template", opensThoughts, "--reasoning-format", "auto"},
		{"classify", "-m", "../../weights/tiny-distilbert"},
		{"classify", "-m", tinyViT, "--image", catPicture},
		{"detect", "-m", tinyDETR, catPicture, "--threshold", "0"},
		{"embed", "-m", tinyBERT},
		{"embed", "-m", tinyViT, "--image", catPicture},
		{"inspect", tinyLlama},
		{"inspect", "../../tests/testdata/lora/dora/expected.safetensors"},
		{"list"},
		{"perplexity", "-", "-m", tinyLlama, "--ctx", "2"},
		{"pull", tinyLlama},
		{"quantize", tinyLlama, "--quant", "q8_0", "-o", filepath.Join(t.TempDir(), "out.gguf")},
		{"rerank", "-m", tinyReranker, "--query", "why"},
		{"rm", "owner/tiny-bert"},
		{"run", "-m", tinyLlama, "-n", "4", "--chat-template", opensThoughts, "--reasoning-format", "auto"},
		{"tag", "-m", tinyTagger},
		{"tokenize", "-m", tinyLlama},
		transcribing(chirps, chirps, "--word-timestamps"),
	} {
		stdout, stderr, status := infer(t, "some words", append(args, "--json")...)
		if status != 0 {
			t.Fatalf("%v: %s", args, stderr)
		}
		s.addJSON(t, "infer "+args[0], stdout)
	}
}

// addRoutes adds the fields of responses, and the metrics. The requests use every parameter, since the server refuses
// one that it does not know.
func (s surface) addRoutes(t *testing.T) {
	t.Setenv(apiKeyVariable, "")
	url := serving(t, "-m", tinyLlama, "-m", tinyBERT, "-m", tinyReranker, "-m", tinyWhisper,
		"-m", tinyEntailer, "-m", tinyTagger, "-m", tinyAnswerer)
	call := func(route, body, mediaType string, status int) string {
		method, path, _ := strings.Cut(strings.Replace(route, "NAME", strings.ReplaceAll(tinyLlama, "/", "%2F"), 1), " ")
		request, _ := http.NewRequest(method, url+path, strings.NewReader(body))
		request.Header.Set("Content-Type", mediaType)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != status {
			t.Fatalf("%s: %s %s, %v", route, response.Status, reply, err)
		}
		return string(reply)
	}
	get := func(route string) string { return call(route, "", "", http.StatusOK) }
	post := func(path, parameters string) {
		s.addJSON(t, "POST "+path, call("POST "+path, "{"+parameters+"}", "application/json", http.StatusOK))
	}

	const shared = `"model": "` + tinyLlama + `", "max_tokens": 2, "n": 1, "stop": "never", "seed": 1, "temperature": 0,
		"top_p": 1, "top_k": 0, "min_p": 0, "frequency_penalty": 0, "presence_penalty": 0, "repetition_penalty": 1,
		"logit_bias": {}, "response_format": {"type": "text"}, "ignore_eos": true, "logprobs": `
	const messages = `"messages": [{"role": "user", "content": "hi"}], "chat_template_kwargs": {}, `
	for _, stream := range []string{``, `"stream": true, "stream_options": {"include_usage": true}, `} {
		post("/v1/completions", stream+shared+`1, "prompt": "a", "echo": false`)
		post("/v1/chat/completions", stream+messages+shared+`true, "top_logprobs": 1`)
		post("/v1/chat/completions", stream+messages+`"max_completion_tokens": 200, "tool_choice": "required", "parallel_tool_calls": false,
			"tools": [{"type": "function", "function": {"name": "f", "parameters": {"type": "object", "properties": {}, "additionalProperties": false}}}]`)
	}
	long := strings.Repeat("a ", 600)
	post("/v1/embeddings", `"input": "`+long+`", "encoding_format": "float", "dimensions": 2, "prompt_name": ""`)
	post("/v1/rerank", `"query": "a", "documents": ["`+long+`"], "top_n": 1, "return_documents": true`)
	for _, request := range otherRequests {
		post(request[0], request[1])
	}
	for _, format := range []string{"json", "verbose_json"} {
		for _, route := range []string{"POST /v1/audio/transcriptions", "POST /v1/audio/translations"} {
			body, mediaType := transcriptionForm(t, format)
			s.addJSON(t, route, call(route, body, mediaType, http.StatusOK))
		}
	}
	for _, route := range []string{"GET /v1/models", "GET /v1/models/NAME", "GET /api/version"} {
		s.addJSON(t, route, get(route))
	}
	s.addJSON(t, "errors", call("GET /v1/models/absent", "", "", http.StatusNotFound))
	for _, route := range []string{"GET /healthz", "GET /readyz"} {
		s[route+": "+strings.TrimSpace(get(route))] = true
	}
	labelValue := regexp.MustCompile(`="[^"]*"`)
	for _, series := range regexp.MustCompile(`(?m)^wick_\S+`).FindAllString(get("GET /metrics"), -1) {
		s["GET /metrics: "+labelValue.ReplaceAllString(series, "")] = true
	}
}

// otherRequests are for the routes whose shape is Wick's choice. Where it is that of OpenAI, Anthropic or Ollama, their
// clients hold the server to it.
var otherRequests = [][2]string{
	{"/v1/classify", `"input": "a", "top_n": 1`},
	{"/v1/classify", `"input": "a", "labels": ["b"], "template": "{}", "multi_label": true`},
	{"/v1/classify", `"input": "a", "text_pair": "b"`},
	{"/v1/tag", `"input": "a"`},
	{"/v1/answer", `"question": "a", "input": "b"`},
	{"/v2/rerank", `"query": "a", "documents": ["a"], "max_tokens_per_doc": 4096`},
	{"/tokenize", `"prompt": "a", "add_special_tokens": true, "return_token_strs": true`},
	{"/tokenize", `"content": "a", "add_special": true`},
	{"/detokenize", `"tokens": [70]`},
	{"/v1/chat/completions", `"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}],
		"max_tokens": 1, "continue_final_message": true, "add_generation_prompt": false, "reasoning_effort": "none",
		"thinking_token_budget": 0, "thinking_budget_tokens": 0`},
}

func transcriptionForm(t *testing.T, format string) (body, mediaType string) {
	sound, err := os.ReadFile(chirps)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	form := multipart.NewWriter(&text)
	for name, value := range map[string]string{"file": string(sound), "response_format": format, "language": "en", "prompt": "", "temperature": "1e-6"} {
		_ = form.WriteField(name, value) // A strings.Builder cannot fail.
	}
	if format == "verbose_json" {
		_ = form.WriteField("timestamp_granularities[]", "word")
	}
	form.Close()
	return text.String(), form.FormDataContentType()
}
