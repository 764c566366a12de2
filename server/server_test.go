package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

const weights = "../weights/"

// The limits that the manual states.
const maxInputs, maxObjects = 2048, 100_000

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testServer is a server on a loopback port.
type testServer struct {
	*Server
	models []Model
	url    string
	http   *http.Client
	client openai.Client
	drain  func()
	wait   func() error // for Serve to return
}

// listen starts a server without models.
func listen(t *testing.T, change func(*Config), setUp ...func(*Server)) *testServer {
	config := Config{
		MaxBody: 1 << 20, MaxUpload: 2 << 20, BodyBudget: 32 << 20, MaxRequests: 64,
		Timeout: time.Minute, ClientTimeout: time.Minute, DrainTimeout: time.Minute, Log: slog.New(slog.DiscardHandler),
	}
	if change != nil {
		change(&config)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	s := &testServer{
		Server: New(config), url: "http://" + listener.Addr().String(), http: &http.Client{Transport: &http.Transport{}},
		drain: cancel, wait: sync.OnceValue(func() error { return <-served }),
	}
	s.client = openai.NewClient(option.WithBaseURL(s.url+"/v1"), option.WithAPIKey("key"), option.WithMaxRetries(0), option.WithHTTPClient(s.http))
	for _, step := range setUp {
		step(s.Server)
	}
	go func() { served <- s.Serve(ctx, listener) }()
	t.Cleanup(func() {
		s.http.CloseIdleConnections()
		cancel()
		_ = s.wait()
	})
	return s
}

// serve starts a server with checkpoints of weights/.
func serve(t *testing.T, change func(*Config), names ...string) *testServer {
	var served []Model
	for _, name := range names {
		task := must(pipeline.Open(t.Context(), weights+name, pipeline.KVDType(tensor.F32), pipeline.Threads(1)))
		t.Cleanup(func() { task.Close() })
		served = append(served, Model{name, task})
	}
	s := listen(t, change)
	s.models = served
	must(0, s.Ready(served...))
	return s
}

// hooked is tiny-llama, with a function that sees the ids of each step first.
type hooked struct {
	models.LanguageModel
	before func(ids []int)
}

func (h hooked) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	h.before(tensor.ToSlice[int](ids))
	return h.LanguageModel.Forward(ids, step)
}

func serveHooked(t *testing.T, change func(*Config), before func(ids []int)) (*testServer, *pipeline.Generator) {
	checkpoint := must(loader.Open(t.Context(), weights+"tiny-llama"))
	t.Cleanup(func() { checkpoint.Close() })
	config, dev := must(llama.ParseConfig(must(checkpoint.Config(t.Context())))), device.CPU(device.Threads(1))
	model := must(nn.Load(must(checkpoint.Weights(t.Context())), dev, func(p nn.Params) *llama.Model { return llama.Load(p, config) }))
	s := listen(t, change)
	afterWarmUp := func(ids []int) {
		if s.isReady() {
			before(ids)
		}
	}
	g := must(pipeline.NewGenerator(hooked{model, afterWarmUp}, must(checkpoint.Tokenizer(t.Context())), dev))
	t.Cleanup(func() { g.Close() })
	must(0, s.Ready(Model{"hooked", g}))
	return s, g
}

type reply struct {
	status int
	header http.Header
	body   string
}

// call sends a request, given as "METHOD path", with pairs of header names and values.
func (s *testServer) call(ctx context.Context, route, body string, headers ...string) reply {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.http.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(data)}
}

func (r reply) expectError(t *testing.T, status int, mention string) {
	t.Helper()
	var body struct {
		Error struct{ Type, Message string }
	}
	err := json.Unmarshal([]byte(r.body), &body)
	if err != nil || r.status != status || body.Error.Type == "" || !strings.Contains(body.Error.Message, mention) {
		t.Errorf("got %d %s, want %d mentioning %q", r.status, r.body, status, mention)
	}
}

// eventually waits for a condition, for much longer than it should ever take.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

const (
	chatRoute = "POST /v1/chat/completions"
	textRoute = "POST /v1/completions"
)

func TestBadRequestsNameTheirCause(t *testing.T) {
	s := serve(t, nil, "tiny-llama", "tiny-bert", "tiny-bert-reranker")
	chat := func(more string) string { return `{"messages": [{"role": "user", "content": "a"}], ` + more + "}" }
	schema := func(text string) string {
		return chat(`"response_format": {"type": "json_schema", "json_schema": {"schema": ` + text + "}}")
	}
	for _, c := range []struct {
		route, body string
		status      int
		mention     string
	}{
		{chatRoute, `{"messages": [`, 400, "not JSON"},
		{chatRoute, `[]`, 400, "object"},
		{chatRoute, "{\"user\": \"\xff\"}", 400, "UTF-8"},
		{chatRoute, `{}`, 400, "messages"},
		{chatRoute, `{"messages": [{"role": "wizard"}]}`, 400, "messages[0].role"},
		{chatRoute, `{"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}]}`, 400, "image_url"},
		{chatRoute, chat(`"web_search_options": {}`), 400, "web_search_options is not supported"},
		{chatRoute, chat(`"chat_template": "{{ 1 }}"`), 400, "chat_template is not supported"},
		{chatRoute, chat(`"modalities": ["audio"]`), 400, "modalities"},
		{chatRoute, chat(`"temperature": "hot"`), 400, "temperature cannot be a JSON string"},
		{chatRoute, chat(`"stop": 7`), 400, "stop cannot be"},
		{chatRoute, chat(`"top_p": 2, "stream": true`), 400, "top-p"},
		{chatRoute, chat(`"n": 0`), 400, "n must"},
		{chatRoute, chat(`"max_tokens": -1`), 400, "at least 1"},
		{chatRoute, chat(`"top_logprobs": 2`), 400, "needs logprobs"},
		{chatRoute, chat(`"logit_bias": {"999": 1}`), 400, "999"},
		{chatRoute, chat(`"tool_choice": "required"`), 400, "no tools"},
		{chatRoute, chat(`"tool_choice": 3`), 400, "tool_choice"},
		{chatRoute, schema(`{"type": "string", "contains": {}}`), 400, "contains"},
		{chatRoute, schema(strings.Repeat(`{"items": `, 99) + "{}" + strings.Repeat("}", 99)), 400, "64"},
		{chatRoute, chat(`"model": "` + weights + `tiny-qwen2"`), 404, "this server has tiny-llama"},
		{chatRoute, chat(`"model": "tiny-bert"`), 400, "/v1/embeddings"},
		{chatRoute, chat(`"user": "` + strings.Repeat("a", 1<<20) + `"`), 413, "limit"},
		{textRoute, `{"prompt": "` + strings.Repeat("z", 9000) + `", "stream": true}`, 400, "context holds 8192"},
		{textRoute, `{}`, 400, "prompt"},
		{textRoute, `{"prompt": [1, "a"]}`, 400, "prompt"},
		{textRoute, `{"prompt": [320]}`, 400, "vocabulary"},
		{textRoute, `{"prompt": "a", "suffix": "b"}`, 400, "suffix"},
		{textRoute, `{"prompt": "a", "best_of": 2}`, 400, "best_of"},
		{"POST /v1/embeddings", `{"input": "a", "encoding_format": "int8"}`, 400, "encoding_format"},
		{"POST /v1/embeddings", `{"input": []}`, 400, "no tokens"},
		{"POST /v1/rerank", `{"documents": ["a"]}`, 400, "query"},
		{"POST /v1/audio/transcriptions", `{"file": "speech.wav"}`, 400, "multipart"},
		{"GET /v1/chat/completions", "", 405, "POST"},
		{"POST /chat/completions", "{}", 404, "/v1"},
	} {
		s.call(t.Context(), c.route, c.body).expectError(t, c.status, c.mention)
	}

	harmless := "\uFEFF" + chat(`"max_tokens": 1, "user": "u", "functions": null, "stop": null, "n": null, "top_k": -1, "tools": []`)
	if got := s.call(t.Context(), chatRoute, harmless); got.status != 200 {
		t.Errorf("with parameters that change nothing: %+v", got)
	}
	s.call(t.Context(), chatRoute, harmless, "Sec-Fetch-Site", "cross-site").expectError(t, 403, "other origins")
}

func TestAPIKey(t *testing.T) {
	s := serve(t, func(c *Config) { c.APIKey = "key" }, "tiny-llama")
	s.call(t.Context(), "GET /v1/models", "").expectError(t, 401, "API key")
	_, err := s.client.Models.List(t.Context(), option.WithAPIKey("other"))
	if reply, ok := errors.AsType[*openai.Error](err); !ok || reply.StatusCode != 401 || reply.Code != "invalid_api_key" {
		t.Errorf("with a wrong key: %v", err)
	}
	list, one := must(s.client.Models.List(t.Context())), must(s.client.Models.Get(t.Context(), "tiny-llama"))
	if len(list.Data) != 1 || list.Data[0].ID != "tiny-llama" || one.ID != "tiny-llama" {
		t.Errorf("got %+v and %+v", list, one)
	}
	for _, probe := range []string{"/healthz", "/readyz", "/metrics"} {
		if got := s.call(t.Context(), "GET "+probe, ""); got.status != 200 {
			t.Errorf("%s: %+v", probe, got)
		}
	}
}

func TestRequestsWaitForTheModels(t *testing.T) {
	s := listen(t, nil)
	early := make(chan reply)
	go func() { early <- s.call(t.Context(), "GET /v1/models", "") }()
	if health, ready := s.call(t.Context(), "GET /healthz", ""), s.call(t.Context(), "GET /readyz", ""); health.status != 200 || ready.status != 503 {
		t.Errorf("while loading: %+v and %+v", health, ready)
	}
	must(0, s.Ready())
	if got := <-early; got.status != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestWaitingForTheModelsIsNotTheClientsDelay(t *testing.T) {
	const patience = 500 * time.Millisecond
	g := must(pipeline.OpenGenerator(t.Context(), weights+"tiny-llama", pipeline.Threads(1)))
	defer g.Close()
	s := listen(t, func(c *Config) { c.ClientTimeout = patience })
	time.AfterFunc(2*patience, func() { must(0, s.Ready(Model{"late", g})) })
	// The body is longer than what net/http reads with the header.
	if got := s.call(t.Context(), textRoute, `{"prompt": "a", "max_tokens": 1}`+strings.Repeat(" ", 1<<13)); got.status != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestAFullQueueAndDraining(t *testing.T) {
	allowed := make(chan struct{})
	s, g := serveHooked(t, func(c *Config) { c.MaxRequests = 2 }, func([]int) { <-allowed })
	replies := make(chan reply)
	for _, stream := range []bool{false, true} {
		go func() {
			replies <- s.call(t.Context(), textRoute, fmt.Sprintf(`{"prompt": "a", "stream": %v}`, stream))
		}()
	}
	eventually(t, "both are queued", func() bool { return g.Stats().Running+g.Stats().Waiting == 2 })
	refused := s.call(t.Context(), textRoute, `{"prompt": "a"}`)
	if refused.expectError(t, 429, "try again"); refused.header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}

	s.drain()
	eventually(t, "the server stops listening", func() bool { return s.call(t.Context(), "GET /healthz", "").status == 0 })
	close(allowed)
	for range 2 {
		if got := <-replies; got.status != 200 || !strings.Contains(got.body, `"finish_reason":"length"`) {
			t.Errorf("a request in progress got %+v", got)
		}
	}
	if err := s.wait(); err != nil {
		t.Error(err)
	}
}

func TestTheDrainDelayAndTimeout(t *testing.T) {
	allowed := make(chan struct{})
	defer close(allowed)
	s, g := serveHooked(t, func(c *Config) { c.DrainDelay, c.DrainTimeout = time.Second, time.Millisecond }, func([]int) { <-allowed })
	go s.call(t.Context(), textRoute, `{"prompt": "a"}`)
	eventually(t, "it is running", func() bool { return g.Stats().Running == 1 })
	s.drain()
	eventually(t, "the server drains", s.draining.Load)
	if got := s.call(t.Context(), "GET /readyz", ""); got.status != 503 {
		t.Errorf("got %+v", got)
	}
	if err := s.wait(); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("got %v", err)
	}
}

func TestWorkStopsWhenTheClientHangsUp(t *testing.T) {
	for _, stream := range []bool{false, true} {
		ctx, hangUp := context.WithCancel(t.Context())
		steps, allowed := 0, make(chan struct{})
		s, g := serveHooked(t, nil, func([]int) {
			if steps++; steps == 3 {
				hangUp()
				<-allowed
			}
		})
		s.call(ctx, textRoute, fmt.Sprintf(`{"prompt": "a", "max_tokens": 5000, "stream": %v}`, stream))
		eventually(t, "the server notices", func() bool {
			return strings.Contains(s.call(t.Context(), "GET /metrics", "").body, `status="499"} 1`)
		})
		close(allowed)
		if eventually(t, "the model is idle", func() bool { return g.Stats().Running == 0 }); steps != 3 {
			t.Errorf("the model took %d steps", steps)
		}
	}
}

func TestTimeouts(t *testing.T) {
	allowed := make(chan struct{})
	defer close(allowed)
	s, _ := serveHooked(t, func(c *Config) { c.Timeout = 10 * time.Millisecond }, func([]int) { <-allowed })
	s.call(t.Context(), textRoute, `{"prompt": "a"}`).expectError(t, 504, "--timeout")

	// The client's timeout is for a client that stalls, not for an answer that takes longer.
	s, _ = serveHooked(t, func(c *Config) { c.ClientTimeout = 500 * time.Millisecond }, func([]int) { time.Sleep(50 * time.Millisecond) })
	stalled := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	defer stalled.Close()
	fmt.Fprint(stalled, textRoute+" HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\n{")
	if got := s.call(t.Context(), textRoute, `{"prompt": "a"}`); got.status != 200 {
		t.Errorf("a slow answer: %+v", got)
	}
	if got := string(must(io.ReadAll(stalled))); !strings.HasPrefix(got, "HTTP/1.1 408") {
		t.Errorf("a stalled client got %q", got)
	}
}

func TestAFaultFailsOneRequest(t *testing.T) {
	steps := 0
	s, _ := serveHooked(t, nil, func([]int) {
		if steps++; steps == 1 || steps == 6 {
			panic("a bug")
		}
	})
	s.call(t.Context(), textRoute, `{"prompt": "a"}`).expectError(t, 500, "log")
	stream := s.client.Completions.NewStreaming(t.Context(), openai.CompletionNewParams{
		Prompt: openai.CompletionNewParamsPromptUnion{OfString: openai.String("a")}, Logprobs: openai.Int(0),
	})
	events := 0
	for stream.Next() {
		events++
	}
	if err := stream.Err(); events != 4 || err == nil || !strings.Contains(err.Error(), "internal_error") {
		t.Errorf("a stream that fails gave %d events and %v", events, err)
	}
	if got := s.call(t.Context(), textRoute, `{"prompt": "a"}`); got.status != 200 {
		t.Errorf("afterwards: %+v", got)
	}
	metrics := s.call(t.Context(), "GET /metrics", "").body
	for _, line := range []string{
		`wick_requests_total{route="/v1/completions",status="500"} 2`,
		`wick_tokens_total{kind="generated",model="hooked"} 20`,
		`wick_requests_in_flight{model="hooked"} 0`,
	} {
		if !strings.Contains(metrics, line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
}
