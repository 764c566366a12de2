package main

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// serving runs "infer serve" until the test ends, and returns its address.
func serving(t *testing.T, args ...string) (url string) {
	log, stderr := io.Pipe()
	root := newRootCommand()
	root.SetArgs(append([]string{"serve", "--addr", "127.0.0.1:0"}, args...))
	root.SetErr(stderr)
	status := make(chan int)
	go func() { status <- execute(t.Context(), root) }()
	t.Cleanup(func() {
		if <-status != 0 {
			t.Error("the server did not stop cleanly")
		}
	})
	first, _ := bufio.NewReader(log).ReadString('\n')
	log.Close()
	if url = regexp.MustCompile(`http://[\d.:]+`).FindString(first); url == "" {
		t.Fatal(first)
	}
	return url
}

func TestServeTakesItsKeyFromTheEnvironment(t *testing.T) {
	t.Setenv(apiKeyVariable, "secret\n")
	url := serving(t, "-m", tinyLlama) + "/v1/completions"
	for key, want := range map[string]int{"secret": http.StatusOK, "wrong": http.StatusUnauthorized} {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"model": "`+tinyLlama+`", "prompt": "a"}`))
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("with the key %q: got %s", key, response.Status)
		}
	}
}

func TestServeRefusesBadFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for cause, args := range map[string][]string{
		"choose another --addr": nil,
		"--api-key is empty":    {"--api-key", ""},
		"above 0":               {"--timeout", "0s"},
		"auto or none":          {"--reasoning-format", "raw"},
		"text or json":          {"--log-format", "xml"},
		"not an origin":         {"--cors-origin", "example.com"},
		"not a host":            {"--allow-host", "example.com/a"},
		"needs --on-demand":     {"--keep-alive", "1m"},
		"given twice":           {"-m", tinyLlama},
	} {
		requireFailure(t, cause, "", append([]string{"serve", "-m", tinyLlama, "--addr", taken.Addr().String()}, args...)...)
	}
}
