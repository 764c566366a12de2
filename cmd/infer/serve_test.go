package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestServeTakesItsKeyFromTheEnvironment(t *testing.T) {
	t.Setenv(apiKeyVariable, "secret\n")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	log, stderr := io.Pipe()
	root := newRootCommand()
	root.SetArgs([]string{"serve", "-m", tinyLlama, "--addr", "127.0.0.1:0"})
	root.SetErr(stderr)
	status := make(chan int)
	go func() { status <- execute(ctx, root) }()
	first, _ := bufio.NewReader(log).ReadString('\n')
	log.Close()

	url := regexp.MustCompile(`http://\S+`).FindString(first) + "/v1/completions"
	for key, want := range map[string]int{"secret": http.StatusOK, "wrong": http.StatusUnauthorized} {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"model": "`+tinyLlama+`", "prompt": "a"}`))
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatalf("after %q: %v", first, err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("with the key %q: got %s", key, response.Status)
		}
	}
	if stop(); <-status != 0 {
		t.Error("the server did not stop cleanly")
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
		"given twice":           {"-m", tinyLlama},
	} {
		requireFailure(t, cause, "", append([]string{"serve", "-m", tinyLlama, "--addr", taken.Addr().String()}, args...)...)
	}
}
