package server

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
)

func TestBodiesAreBoundedInTotal(t *testing.T) {
	const size, clients = 1 << 20, 12
	s := serve(t, func(c *Config) { c.BodyBudget = 8 * size }, "tiny-llama")
	arriving := func() int64 { held, _ := s.bodies.Held(); return held }
	sum := func(a, b int64) int64 { return a + b }
	var stalled []net.Conn
	for range clients {
		conn := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
		defer conn.Close()
		stalled = append(stalled, conn)
		go fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s",
			textRoute, size, strings.Repeat(" ", size-1))
	}
	eventually(t, "the budget is full", func() bool { return arriving() == 3*size })
	padded := func(n int) string { return `{"prompt": "a", "max_tokens": 1}` + strings.Repeat(" ", n) }
	for _, n := range []int{0, size / 4} {
		if got := s.call(t.Context(), textRoute, padded(n)); got.status != 200 || arriving() != 3*size {
			t.Errorf("beside stalled bodies, with %d bytes held: %+v", arriving(), got)
		}
	}

	replies := make(chan reply)
	for range clients {
		go func() { replies <- s.call(t.Context(), textRoute, padded(size-100)) }()
	}
	for _, conn := range stalled {
		conn.Close()
	}
	for range clients {
		if got := <-replies; got.status != 200 {
			t.Errorf("a large body that had to wait: %+v", got)
		}
	}
	eventually(t, "all is given back", func() bool { return sum(s.bodies.Held()) == 0 })
}

func TestImpossibleRequestsGetTheirCause(t *testing.T) {
	s := serve(t, nil, "tiny-llama")
	lengths := make([]string, 1000)
	for i := range lengths {
		lengths[i] = fmt.Sprintf(`{"type": "string", "minLength": %d, "maxLength": %[1]d}`, i)
	}
	format := `"n": 8, "response_format": {"type": "json_object", "schema": %s}`
	wide := fmt.Sprintf(format, `{"anyOf": [`+strings.Join(lengths, ",")+"]}")
	s.call(t.Context(), chatRoute, chatBody(wide)).expectError(t, 400, "1000 alternatives")

	seven := s.models[0].Task.(*pipeline.Generator).Tokenizer().Encode("7")[0]
	banned := fmt.Sprintf(format+`, "logit_bias": {"%d": -1e39}`, `{"const": 7}`, seven)
	for _, stream := range []string{"false", "true"} {
		s.call(t.Context(), chatRoute, chatBody(banned+`, "stream": `+stream)).expectError(t, 400, "logit bias bans")
	}
}

func TestAModelWhoseFileIsCutShortIsNotReady(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut short")
	}
	for name, route := range map[string]string{"tiny-llama": textRoute, "tiny-bert": "POST /v1/embeddings"} {
		dir := t.TempDir()
		must(0, os.CopyFS(dir, os.DirFS(weights+name)))
		task := must(pipeline.Open(t.Context(), dir, pipeline.Threads(1)))
		defer task.Close()
		s, file := listen(t, nil), filepath.Join(dir, "model.safetensors")
		must(0, s.Ready(Model{name, task}))
		body := map[string]string{"tiny-llama": `{"prompt": "a"}`, "tiny-bert": `{"input": "a"}`}[name]
		whole := must(os.ReadFile(file))
		for _, size := range []int{len(whole) - 2, 100} { // The first would read as zeros, without a fault.
			must(0, os.Truncate(file, int64(size)))
			if got := s.call(t.Context(), "GET /readyz", ""); got.status != 503 {
				t.Errorf("%s, cut to %d bytes: %+v", name, size, got)
			}
			s.call(t.Context(), route, body).expectError(t, 503, "cut short")
		}

		// Neither putting the bytes back nor then replacing the file does harm.
		must(0, os.WriteFile(file, whole, 0o600))
		must(0, os.Rename(filepath.Join(dir, "config.json"), file))
		ready, got := s.call(t.Context(), "GET /readyz", ""), s.call(t.Context(), route, body)
		if ready.status != 200 || got.status != 200 {
			t.Errorf("%s, restored: %+v and %+v", name, ready, got)
		}
	}
}
