package server

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
)

func TestTheKeyGuardsEveryRoute(t *testing.T) {
	s := serve(t, func(c *Config) { c.APIKey = "key" })
	for _, e := range s.endpoints {
		route := e.Method + " " + strings.Replace(e.Path, "{name...}", "a", 1)
		var marks []string
		if e.Header != "" {
			marks = []string{e.Header, "1"}
		}
		header, value, _ := strings.Cut(e.KeyHeader, ": ")
		for key, isRefused := range map[string]bool{"": true, "other": true, "key": false} {
			got := s.call(t.Context(), route, "{}", append(marks, header, strings.Replace(value, "KEY", key, 1))...)
			if isRefused != (got.status == 401) || isRefused && !strings.Contains(got.body, e.KeyHeader) {
				t.Errorf("%s with the key %q: got %+v", route, key, got)
			}
		}
	}
	if got := s.call(t.Context(), "HEAD /", ""); got.status != 200 {
		t.Errorf("the heartbeat of Ollama's clients got %+v", got)
	}
}

func TestOnlyKnownHostsAreAnsweredOnLoopback(t *testing.T) {
	s := listen(t, nil, func(s *Server) { must(0, s.AllowHosts("Models.Example.com:443", "*.lan.example")) })
	must(0, s.Ready())
	for host, status := range map[string]int{
		"localhost:8080": 200, "wick": 200, "[::1]:8080": 200, "10.0.0.7": 200, "app.localhost": 200, "localhost.": 200,
		"models.example.com": 200, "a.lan.example:1": 200,
		"example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com:8080": 403, "lan.example": 403,
	} {
		for _, route := range []string{"GET /api/tags", "GET /metrics"} {
			got := s.call(t.Context(), route, "", "Host", host)
			if got.status != status || status == 403 && !strings.Contains(got.body, "--allow-host") {
				t.Errorf("%s as %s: got %d", route, host, got.status)
			}
		}
	}
	if err := s.AllowHosts("https://models.example.com"); err == nil {
		t.Error("a URL was taken for a host")
	}
}

func TestAllowedOriginsMayCallTheServer(t *testing.T) {
	allow := func(s *Server) {
		must(0, s.AllowOrigins("https://App.example.com/", "http://localhost:*", "http://[::1]:3"))
	}
	for _, key := range []string{"", "key"} {
		s := listen(t, func(c *Config) { c.APIKey = key }, allow)
		must(0, s.Ready())
		for origin, allowed := range map[string]bool{
			"https://app.example.com": true, "http://localhost:5173": true, "http://[::1]:3": true,
			"http://app.example.com": false, "https://app.example.com.example": false, "null": false,
		} {
			asked := s.call(t.Context(), "OPTIONS /v1/messages", "", "Origin", origin,
				"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "x-api-key")
			sent := s.call(t.Context(), messageRoute, "{}", "Origin", origin, "X-Api-Key", key)
			for what, holds := range map[string]bool{
				"preflight": asked.status == http.StatusNoContent,
				"headers":   asked.header.Get("Access-Control-Allow-Headers") == "x-api-key",
				"readable":  sent.header.Get("Access-Control-Allow-Origin") == origin,
				"admitted":  sent.status == 400 && (key == "" || allowed),
			} {
				if holds != allowed {
					t.Errorf("%s, with the key %q: %s is %v", origin, key, what, holds)
				}
			}
		}
	}
	for _, origin := range []string{"app.example.com", "https://app.example.com/chat", ""} {
		if New(Config{}).AllowOrigins(origin) == nil {
			t.Errorf("%q was taken for an origin", origin)
		}
	}
}

func TestAnUnknownPathNamesTheNearestRoute(t *testing.T) {
	s := serve(t, nil)
	for path, want := range map[string]string{
		"/chat/completions": "POST /v1/chat/completions", "/v1/v1/chat/completions/": "POST /v1/chat/completions",
		"/v1/v1/messages": `POST /v1/messages","type":"not_found_error"`, "/v1/api/chat": `POST /api/chat"}`,
		"/v1/embedding": "POST /v1/embeddings", "/models": "GET /v1/models", "/api/tag": "GET /api/tags",
		"/v1/tokenize": "POST /tokenize", "/v1/responses/resp_1": "POST /v1/responses",
		"/" + strings.Repeat("a", 9999) + "/responses": "POST /v1/responses",
	} {
		if got := s.call(t.Context(), "POST "+path, "{}"); got.status != 404 ||
			!strings.Contains(got.body, "nearest is "+want) {
			t.Errorf("%.50s: got %d %s", path, got.status, got.body)
		}
	}
}

// A logBook keeps a server's log.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

// find waits for a line that holds a text.
func (b *logBook) find(t *testing.T, text string) (fields object) {
	t.Helper()
	eventually(t, "the log has "+text, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		for line := range strings.Lines(b.text.String()) {
			if strings.Contains(line, text) {
				return json.Unmarshal([]byte(line), &fields) == nil
			}
		}
		return false
	})
	return fields
}

func TestTheLogNamesWhatARequestUsedOrGotWrong(t *testing.T) {
	var log logBook
	s := serve(t, func(c *Config) { c.Log = slog.New(slog.NewJSONHandler(&log, nil)) }, "tiny-llama")
	answered := s.call(t.Context(), textRoute, `{"prompt": [70, 71], "max_tokens": 3}`, "X-Request-Id", "not plain")
	line := log.find(t, answered.header.Get("X-Request-Id"))
	if line["path"] != "/v1/completions" || line["model"] != "tiny-llama" || line["prompt_tokens"] != 2.0 ||
		line["generated_tokens"] != 3.0 || !strings.HasPrefix(line["request_id"].(string), "req_") {
		t.Errorf("got %v", line)
	}
	s.call(t.Context(), ollamaRoute, `{"options": {"mirostat": 1}}`, "X-Request-Id", "from-the-proxy")
	if line := log.find(t, "from-the-proxy"); line["param"] != "options.mirostat" || line["status"] != 400.0 {
		t.Errorf("got %v", line)
	}
}

func TestEachTaskHasRunBeforeTheServerIsReady(t *testing.T) {
	for _, name := range []string{"tiny-llama", "tiny-bert", "tiny-bert-reranker", "tiny-distilbert", "tiny-whisper"} {
		s, dev := listen(t, nil), device.CPU(device.Threads(1))
		defer dev.Close()
		task := must(pipeline.Open(t.Context(), weights+name, pipeline.Device(dev)))
		defer task.Close()
		dev.StartProfile()
		must(0, s.Ready(Model{name, task}))
		if len(dev.StopProfile()) == 0 {
			t.Errorf("%s has not run", name)
		}
	}
}
