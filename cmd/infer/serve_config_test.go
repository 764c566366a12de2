package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// writeConfig puts a config file beside a copy of tiny-llama and a template.
func writeConfig(t *testing.T, text string) string {
	dir := t.TempDir()
	for _, err := range []error{
		os.CopyFS(filepath.Join(dir, "llama"), os.DirFS(tinyLlama)),
		os.WriteFile(filepath.Join(dir, "bare.jinja"), []byte("{{ messages[0].content }}"), 0o666),
		os.WriteFile(filepath.Join(dir, "broken.jinja"), []byte("{% if %}"), 0o666),
		os.WriteFile(filepath.Join(dir, "models.yaml"), []byte(text), 0o666),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "models.yaml")
}

func TestServeTakesModelsFromAConfigFileAndTheCache(t *testing.T) {
	t.Setenv(apiKeyVariable, "")
	cacheWith(t, "tiny-llama")
	config := writeConfig(t, "\uFEFF"+strings.ReplaceAll(`# Ours
models:
  llama:
    preload: true
  bare:
    model: ./llama
    aliases: [gpt-4o, "llama3.2:1b"]
    chat-template: bare.jinja
    quant: Q8_0
    draft: owner/tiny-llama
`, "\n", "\r\n"))
	url := serving(t, "--config", config, "--on-demand", "--log-format", "json")
	for _, c := range [][3]string{
		{"/api/ps", "", `"name":"llama"`},
		{"/api/show", `{"model": "gpt-4o"}`, `"quantization_level":"Q8_0"`},
		{"/tokenize", `{"model": "llama3.2:1b", "messages": [{"role": "user", "content": "z"}]}`, `"count":1,`},
		{"/v1/completions", `{"model": "owner/tiny-llama", "prompt": "a"}`, `"finish_reason"`},
	} {
		request, _ := http.NewRequest(http.MethodPost, url+c[0], strings.NewReader(c[1]))
		if c[1] == "" {
			request.Method = http.MethodGet
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.Contains(string(body), c[2]) {
			t.Errorf("%s: got %s", c[0], body)
		}
	}
}

func TestAConfigFilesMistakesHaveTheirLine(t *testing.T) {
	cacheWith(t)
	const start = "models:\n  llama:\n"
	for text, cause := range map[string]string{
		"# nothing\n":                               "models.yaml names no model",
		"addr: :80\n":                               `:1: there is no setting "addr"`,
		"models:\n  - llama\n":                      ":2: models must be lines",
		"models:\n  chat: llama\n":                  ":2: the settings of chat must",
		start + "\tquant: q8_0\n":                   ":3: YAML is indented with spaces",
		start + "    quant: a: b\n":                 ":3: this is not YAML",
		start + "  llama:\n":                        ":3: llama is already on line 2",
		start + "---\nmodels:\n":                    ":3: a second document",
		start + "    quantise: q8_0\n":              `:3: there is no setting "quantise"`,
		start + "    quant: q9\n":                   `:3: `,
		start + "    draft: [a, b]\n":               ":3: draft needs one value",
		start + "    preload: often\n":              ":3: preload must be",
		start + "    aliases: a, b\n":               ":3: put several aliases in brackets",
		start + "    aliases:\n    - llama\n":       ":4: the name llama is taken on line 2",
		start + "    chat-template: absent.jinja\n": ":3: open absent.jinja",
		start + "    chat-template: broken.jinja\n": ":3: ",
		start + "    lora: ./absent\n":              ":2: ",
		start + "  owner/absent:\n":                 ":3: owner/absent is loaded on demand",
	} {
		_, stderr, status := infer(t, "", "serve", "--addr", "127.0.0.1:0", "--on-demand", "--config",
			writeConfig(t, text))
		if status != 1 || !strings.Contains(stderr, cause) {
			t.Errorf("%q: got %d and %s", text, status, stderr)
		}
	}
}
