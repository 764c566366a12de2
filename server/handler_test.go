package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestReadyRefusesWhatCannotBeServed(t *testing.T) {
	task, s := serve(t, nil, "tiny-bert").models[0].Task, listen(t, nil)
	for want, models := range map[string][]Model{
		`as "a"`:           {{"a", task}, {"a", task}},
		`as ""`:            {{"", task}},
		"UTF-8":            {{"\xff", task}},
		"cannot be served": {{"a", task}, {"b", nil}},
	} {
		if err := s.Ready(models...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if first, second := s.Ready(Model{"a", task}), s.Ready(Model{"b", task}); first != nil || second == nil {
		t.Errorf("after those, got %v and then %v", first, second)
	}
}

func TestAStreamPassesMiddlewareThatCannotFlush(t *testing.T) {
	s, response := serve(t, nil, "tiny-llama"), httptest.NewRecorder()
	body := strings.NewReader(`{"prompt": "a", "max_tokens": 3, "stream": true}`)
	s.ServeHTTP(struct{ http.ResponseWriter }{response}, httptest.NewRequest("POST", "/v1/completions", body))
	if got := response.Body.String(); !strings.HasSuffix(got, "data: [DONE]\n\n") {
		t.Errorf("got %s", got)
	}
}

func TestASlowAnswerOutlastsTheClientTimeoutUnderHTTP2(t *testing.T) {
	const patience = 500 * time.Millisecond
	pause := sync.OnceFunc(func() { time.Sleep(2 * patience) })
	s, _ := serveHooked(t, func(c *Config) { c.ClientTimeout = patience }, func([]int) { pause() })
	own := httptest.NewUnstartedServer(s.Server)
	own.EnableHTTP2 = true
	own.StartTLS()
	defer own.Close()
	s.url, s.http = own.URL, own.Client()
	if got := s.call(t.Context(), textRoute, `{"prompt": "a", "max_tokens": 1}`); got.status != http.StatusOK {
		t.Errorf("got %+v", got)
	}
}
