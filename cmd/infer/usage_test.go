package main

import (
	"net"
	"strings"
	"testing"
)

func TestMistakesShowTheWayOut(t *testing.T) {
	for line, wayOut := range map[string]string{
		"rum":                        `unknown command "rum"; did you mean rm or run?`,
		"rum -m model hi":            "did you mean rm or run?",
		"help rum":                   "did you mean rm or run?",
		"hello":                      "see 'infer --help'",
		"codec encdoe a -o b":        "did you mean encode",
		"completion bsh":             "did you mean bash",
		"run --temprature 1":         "did you mean --temperature?",
		"run --temp 1":               "did you mean --temperature?",
		"run --max_tokens 1":         "did you mean --max-tokens?",
		"run -n many":                `--max-tokens cannot be "many"`,
		"quantize --quant q8_0 -o -": "cannot go to standard output",
	} {
		requireFailure(t, wayOut, "", strings.Fields(line)...)
	}
}

func TestHelpIsAResult(t *testing.T) {
	for _, line := range []string{"", "help", "codec", "help codec encode", "run -h", "completion", "completion bash", "--version"} {
		if stdout, stderr, status := infer(t, "", append([]string{}, strings.Fields(line)...)...); status != 0 || stdout == "" || stderr != "" {
			t.Errorf("%q: got status %d, %d bytes and the error %q", line, status, len(stdout), stderr)
		}
	}
}

func TestWithoutANetworkTheErrorOffersAModel(t *testing.T) {
	const offer = `infer run --raw -m weights/opticks "The light"`
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	t.Setenv("HF_ENDPOINT", "http://"+closed.Addr().String())
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	requireFailure(t, offer, "", "run", "hi")

	t.Setenv("HF_HUB_OFFLINE", "1")
	for _, line := range []string{"run hi", "chat", "pull", "inspect", "tokenize hi", "embed hi", "run -m owner/name:Q4_0 hi"} {
		requireFailure(t, offer, "", strings.Fields(line)...)
	}
}

func TestTabOffersValues(t *testing.T) {
	cacheWith(t)
	_, refusal, _ := infer(t, "", "inspect", "--quant", "none")
	_, mixes, _ := strings.Cut(strings.ReplaceAll(refusal, ",", ""), "choose one of ")
	for line, want := range map[string]string{ // The last word is cobra's directive: 0 for files, 4 for none, 8 for some.
		"run --quant":           strings.TrimSpace(mixes) + " :4",
		"codec encode --device": "auto cpu cuda :4",
		"transcribe --format":   "text srt vtt json :4",
		"serve -m":              "gguf safetensors :8",
		"inspect":               "gguf safetensors :8",
		"transcribe":            ":0",
		"run --seed":            ":4",
		"run":                   ":4",
	} {
		stdout, _, _ := infer(t, "", append(strings.Fields("__complete "+line), "")...)
		if got := strings.Join(strings.Fields(stdout), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
