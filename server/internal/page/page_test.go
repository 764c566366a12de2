package page_test

import (
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server"
	"github.com/wick/wick/server/internal/page"
)

const idle = `$("#send").textContent == "Send" && $("#model").length > 0`

func TestThePageNeedsNoKeyAndHasItsPolicy(t *testing.T) {
	s := server.New(server.Config{APIKey: "secret", Log: slog.New(slog.DiscardHandler)})
	for path, want := range map[string]string{"/": "text/html", "/page/main.js": "text/javascript"} {
		w := httptest.NewRecorder()
		s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		policy := w.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(w.Header().Get("Content-Type"), want) || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: status %d, with %v", path, w.Code, w.Header())
		}
	}
}

// A script stands in for a model that sees, so that a test chooses what is answered and when.
type script struct {
	questions chan string // the messages of each request
	chunks    chan object // nil ends the answer
	hungUp    chan struct{}
}

func (s script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages json.RawMessage }
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &request)
	s.questions <- string(request.Messages)
	for {
		select {
		case <-r.Context().Done():
			close(s.hungUp)
			return
		case chunk := <-s.chunks:
			if chunk == nil {
				fmt.Fprint(w, "data: [DONE]\n\n")
				return
			}
			data, _ := json.Marshal(chunk)
			fmt.Fprintf(w, "data: %s\n\n", data)
			w.(http.Flusher).Flush()
		}
	}
}

func (s script) say(field, text string) {
	s.chunks <- object{"choices": []object{{"delta": object{field: text}}}}
}

func (b browser) visit(t *testing.T, handler http.Handler) browser {
	site := httptest.NewServer(http.StripPrefix("/under", handler))
	t.Cleanup(func() { site.CloseClientConnections(); site.Close() })
	b.T = t
	t.Cleanup(b.checkConsole)
	b.call("/url", object{"url": site.URL + "/under/"}, nil)
	return b
}

func (b browser) visitScript(t *testing.T) (browser, script) {
	s, mux := script{make(chan string, 8), make(chan object), make(chan struct{})}, http.NewServeMux()
	page.Mount(mux)
	mux.Handle("/v1/chat/completions", s)
	mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"id": "<b>m</b>", "capabilities": ["generate", "vision"]}]}`)
	})
	b = b.visit(t, mux)
	b.await(idle, true)
	return b, s
}

func (b browser) checkQuestion(s script, want string) {
	b.Helper()
	if got := <-s.questions; !strings.HasPrefix(got, want) {
		b.Fatalf("the page sent %s, want %s", got, want)
	}
}

func TestInABrowser(t *testing.T) {
	b := openBrowser(t)
	for name, check := range map[string]func(browser, script){
		"chat": checkChat, "stop": checkStop, "error": checkError, "markdown": checkMarkdown, "image": checkImage,
		"phone": checkPhone,
	} {
		t.Run(name, func(t *testing.T) { check(b.visitScript(t)) })
	}
	t.Run("models", func(t *testing.T) { checkModels(b.visit(t, realServer(t))) })
}

func checkChat(b browser, s script) {
	b.await(`document.activeElement.id`, "prompt")
	b.press("#prompt", "one"+shift+enter+release+"<i>two"+enter)
	b.checkQuestion(s, `[{"role":"user","content":"one\n<i>two"}]`)
	b.await(`$(".user").textContent`, "one\n<i>two")
	s.say("reasoning_content", "Hmm.")
	s.say("content", "**Ye")
	b.await(`$(".answer").textContent`, "**Ye")
	s.say("content", "s**")
	b.await(`$(".answer").innerHTML`, "<p><strong>Yes</strong></p>")
	s.chunks <- object{"choices": []object{}, "usage": object{"completion_tokens": 7}}
	s.chunks <- nil
	b.await(`/^7 tokens · [\d.]+ tokens\/s$/.test($(".figures").textContent)`, true)
	b.await(`$("details").innerText`, "Reasoning")
	b.press("summary", enter)
	b.await(`$("details").innerText`, "Reasoning\nHmm.")

	b.press("#prompt", "more"+enter)
	b.checkQuestion(s, `[{"role":"user","content":"one\n<i>two"},{"role":"assistant","content":"**Yes**"},{"role":"user"`)
	s.chunks <- nil
	b.await(idle, true)
	b.click("#clear")
	b.press("#prompt", "new"+enter)
	b.checkQuestion(s, `[{"role":"user","content":"new"}]`)
	s.chunks <- nil
}

func checkStop(b browser, s script) {
	b.press("#prompt", "go"+enter)
	<-s.questions
	s.say("content", "Half")
	b.await(`$(".answer").textContent`, "Half")
	b.press("#prompt", escape)
	<-s.hungUp
	b.await(`$("#turns").innerText + $("#problem").hidden`, "go\n\nHalf\n\nstoppedtrue")

	b.press("#prompt", tab+tab)
	b.press("#retry:focus", enter)
	b.checkQuestion(s, `[{"role":"user","content":"go"}]`)
	s.say("content", "Whole")
	s.chunks <- nil
	b.await(`$("#turns").innerText.trim()`, "go\n\nWhole")
}

func checkError(b browser, s script) {
	b.press("#prompt", "go"+enter)
	s.say("content", "Half")
	s.chunks <- object{"error": object{"message": "<b>out of memory</b>"}}
	b.await(`$("#problem").innerText`, "<b>out of memory</b>")
	b.await(`$(".answer").textContent + $("#retry").hidden`, "Halffalse")
}

func checkMarkdown(b browser, s script) {
	const link = `<a href="https://a.example/x" title="https://a.example/x" target="_blank" rel="noopener noreferrer">`
	for _, c := range [][2]string{
		{"<script>document.title = 'ran'</script> <img src=x onerror=alert(1)>",
			"<p>&lt;script&gt;document.title = 'ran'&lt;/script&gt; &lt;img src=x onerror=alert(1)&gt;</p>"},
		{"[a](javascript:alert(1)) ![b](https://a.example/x)", "<p>[a](javascript:alert(1)) " + link + "b</a></p>"},
		{"See https://a.example/x.", "<p>See " + link + "https://a.example/x</a>.</p>"},
		{"# T\n*a* _b_ ~~c~~ `*d*` 2*3*4 snake_case_name \\*e\\*\n\n---\n> q",
			"<h2>T</h2><p><em>a</em> <em>b</em> <del>c</del> <code>*d*</code> 2*3*4 snake_case_name *e*</p><hr>" +
				"<blockquote><p>q</p></blockquote>"},
		{"Do:\n3. a\n   - b\n\n4. c\n   ```go\n   x\n\n   ```\nEnd",
			`<p>Do:</p><ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p><pre tabindex="0"><code>x` +
				"\n</code></pre></li></ol><p>End</p>"},
		{"A\n\nB\n| a | b |\n|--|--|\n| 1 | \\| |", "<p>A</p><p>B</p><table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>|</td></tr></table>"},
	} {
		b.click("#clear")
		b.press("#prompt", "go"+enter)
		<-s.questions
		s.say("content", c[0])
		s.chunks <- nil
		b.await(`$(".answer").innerHTML`, c[1])
		b.await(idle, true)

		text, _ := json.Marshal(c[0])
		b.await(`import("./page/markdown.js").then(({ Markdown }) => {
			const shown = new Markdown(document.createElement("div"));
			for (const character of `+string(text)+`) shown.append(character);
			return shown.container.innerHTML;
		})`, c[1])
	}
	b.await(`document.title`, "Wick")
}

func checkImage(b browser, s script) {
	file, err := os.Create(filepath.Join(b.TempDir(), "dot.png"))
	if err != nil || png.Encode(file, image.NewGray(image.Rect(0, 0, 3, 3))) != nil || file.Close() != nil {
		b.Fatal("cannot write a picture", err)
	}
	b.press("#images", file.Name())
	b.await(`$("#attached img")?.naturalWidth`, 3.0)
	b.press("#prompt", "what?"+enter)
	b.checkQuestion(s, `[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`)
	s.chunks <- nil
}

func checkPhone(b browser, s script) {
	b.devTools("Emulation.setDeviceMetricsOverride", object{"width": 340, "height": 640, "deviceScaleFactor": 1, "mobile": true}, nil)
	defer b.devTools("Emulation.clearDeviceMetricsOverride", object{}, nil)
	long := strings.Repeat("wide", 60)
	b.press("#prompt", long+enter)
	s.say("content", long+"\n```\n"+long+"\n```\n|a|\n|-|\n|"+long+"|"+strings.Repeat("\n\nline", 40))
	s.chunks <- nil
	b.await(idle, true)
	b.await(`Math.max(document.documentElement.scrollWidth, $("main").scrollWidth) <= 340`, true)
	b.await(`$(".figures").getBoundingClientRect().top < $("footer").offsetTop && $("#send").getBoundingClientRect().bottom < 640`, true)
}

func realServer(t *testing.T) http.Handler {
	s := server.New(server.Config{APIKey: "secret", Log: slog.New(slog.DiscardHandler)})
	var models []server.Model
	for _, name := range []string{"tiny-whisper", "tiny-bert", "tiny-llama"} {
		task, err := pipeline.Open(t.Context(), "../../../weights/"+name, pipeline.Defaults(pipeline.MaxTokens(9)))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { task.Close() })
		models = append(models, server.Model{Name: name, Task: task})
	}
	if err := s.Ready(models...); err != nil {
		t.Fatal(err)
	}
	return s
}

func checkModels(b browser) {
	b.await(`$("dialog").open`, true)
	b.press("#key", "wrong"+enter)
	b.await(`$("dialog").open && !$("#wrong-key").hidden`, true)
	b.press("#key", "secret"+enter)
	b.await(idle, true)
	b.await(`$("#model").length + $("#model").value + $("#attach").hidden`, "2tiny-llamatrue")

	b.press("#prompt", "Hi"+enter)
	b.await(`/\d+ tokens/.test($("[aria-busy=false] .figures")?.textContent)`, true)
	b.value(`$("#prompt").value = "Too long. ".repeat(5000)`)
	b.press("#prompt", enter)
	b.await(`/context/.test($("#problem").innerText)`, true)

	b.click("#clear")
	b.press("#model", "tiny-w")
	b.click("#record")
	b.await(`new Promise((done) => setTimeout(() => done($("#send").textContent), 1000))`, "Stop recording")
	b.click("#send")
	b.await(`$("#turns").children.length == 2 && $(".user").textContent`, "A recording")
	notSound, _ := filepath.Abs("page.go")
	b.press("#sound", notSound)
	b.await(`$("#problem").innerText`, "The browser finds no sound in that file.")
}
