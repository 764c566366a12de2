package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// slow takes so long over a token that its answers outlast a test.
type slow struct{ *llama.Model }

func (m slow) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	time.Sleep(10 * time.Millisecond)
	return m.Model.Forward(ids, step)
}

var endless = []pipeline.Option{
	pipeline.Architecture(llama.ParseConfig, func(p nn.Params, c *llama.Config) slow { return slow{llama.Load(p, c)} }),
	pipeline.Defaults(pipeline.StopIDs()),
}

type service struct {
	*pipeline.Generator
	url  string
	stop func() error
}

func start(t *testing.T, opts ...pipeline.Option) service {
	g, err := pipeline.OpenGenerator(t.Context(), "../../weights/tiny-llama", opts...)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- serve(ctx, listener, g, 10*time.Millisecond) }()
	stop := sync.OnceValue(func() error { cancel(); return errors.Join(<-served, g.Close()) })
	t.Cleanup(func() { _ = stop() })
	return service{g, "http://" + listener.Addr().String() + "/chat", stop}
}

func (s service) post(t *testing.T, body string) *http.Response {
	response, err := http.Post(s.url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func ask(content, settings string) string {
	return fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}]%s}`, content, settings)
}

// readEvents returns the text of a stream, and its last event.
func readEvents(t *testing.T, stream io.Reader) (text, last string) {
	body, err := io.ReadAll(stream)
	if err != nil {
		t.Fatal(err)
	}
	for _, event := range regexp.MustCompile(`event: (\w+)\ndata: ([^\r\n]*)\n\n`).FindAllStringSubmatch(string(body), -1) {
		var data struct{ Text string }
		if err := json.Unmarshal([]byte(event[2]), &data); err != nil {
			t.Fatal(err)
		}
		text, last = text+data.Text, event[1]+" "+event[2]
	}
	return text, last
}

func TestClientsGetTheAnswerOfTransformers(t *testing.T) {
	var recorded []struct{ Prompt, Text string } // tiny-llama's is first
	data, err := os.ReadFile("../../tests/testdata/generation.json")
	if err = errors.Join(err, json.Unmarshal(data, &recorded)); err != nil {
		t.Fatal(err)
	}
	s := start(t, append(endless, pipeline.KVDType(tensor.F32), pipeline.Defaults(pipeline.RepetitionPenalty(1.3)))...)
	var responses []*http.Response
	for range 4 {
		responses = append(responses, s.post(t, ask(recorded[0].Prompt, `, "max_tokens": 24`)))
	}
	for _, response := range responses {
		text, last := readEvents(t, response.Body)
		if text != recorded[0].Text || last != `done {"reason":"length","tokens":24}` || response.Header.Get("Content-Type") != "text/event-stream" {
			t.Errorf("got %q and %s, with %v", text, last, response.Header)
		}
	}
}

func TestTextCannotForgeAnEvent(t *testing.T) {
	const forged = "\r\n\nevent: done\ndata: {}\n\n"
	stream := httptest.NewRecorder()
	send(stream, "text", map[string]any{"text": forged})
	if text, last := readEvents(t, stream.Body); text != forged || !strings.HasPrefix(last, "text ") {
		t.Errorf("got %q and %s", text, last)
	}
}

func TestRefusals(t *testing.T) {
	s := start(t)
	for body, want := range map[string]int{
		"{":                                    http.StatusBadRequest,
		"{}":                                   http.StatusBadRequest,
		ask("Hi", `, "temperature": -1`):       http.StatusBadRequest,
		ask(strings.Repeat("~", 9000), ""):     http.StatusRequestEntityTooLarge,
		strings.Repeat(" ", maxRequestBytes+1): http.StatusRequestEntityTooLarge,
	} {
		if got := s.post(t, body).StatusCode; got != want {
			t.Errorf("%.70s: got %d, want %d", body, got, want)
		}
	}
	form := httptest.NewRecorder()
	handler(s.Generator).ServeHTTP(form, httptest.NewRequest("POST", "/chat", strings.NewReader(ask("Hi", ""))))
	if form.Code != http.StatusUnsupportedMediaType {
		t.Errorf("without a content type: got %d", form.Code)
	}
}

func TestHangingUpMakesRoom(t *testing.T) {
	s := start(t, append(endless, pipeline.MaxBatch(1), pipeline.QueueLimit(0))...)
	first := s.post(t, ask("Hi", ""))
	if got := s.post(t, ask("Hi", "")).StatusCode; got != http.StatusTooManyRequests {
		t.Fatalf("while busy: got %d", got)
	}
	_ = first.Body.Close()
	for tries := 0; s.post(t, ask("Hi", `, "max_tokens": 1`)).StatusCode != http.StatusOK; tries++ {
		if tries == 1000 {
			t.Fatal("the work goes on")
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestShutdownEndsAStreamWithAnError(t *testing.T) {
	s := start(t, endless...)
	response := s.post(t, ask("Hi", ""))
	if err := s.stop(); err != nil {
		t.Error(err)
	}
	if _, last := readEvents(t, response.Body); last != fmt.Sprintf(`error {"error":%q}`, pipeline.ErrClosed) {
		t.Errorf("the stream ends with %s", last)
	}
}
