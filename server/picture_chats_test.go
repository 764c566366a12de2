package server

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wick/wick/tokenizer"
)

func TestEveryProtocolAsksAboutAPicture(t *testing.T) {
	var recorded []struct {
		Answers []struct{ Prompt, Answer []int } // the first is tiny-smolvlm's, about the cat
	}
	must(0, json.Unmarshal(must(os.ReadFile("../tests/testdata/picture_chats/seeded.json")), &recorded))
	s, want := serve(t, nil, "tiny-smolvlm"), recorded[0].Answers[0]
	tok := must(tokenizer.Parse(must(os.ReadFile(weights + "tiny-smolvlm/tokenizer.json"))))
	answer := must(json.Marshal(tok.Decode(want.Answer)))

	url := dataURL("cat.png")
	_, bare, _ := strings.Cut(url, ",")
	fill := strings.NewReplacer("$URL", url, "$BARE", bare, "$ASK", "What is this?")
	const ollama = `"stream": false, "options": {"num_predict": 4, "temperature": 0, "repeat_penalty": 1}`
	for route, fields := range map[string]string{
		chatRoute: `"max_tokens": 4, "temperature": 0, "messages": [{"role": "user", "content": [
			{"type": "image_url", "image_url": {"url": "$URL", "detail": "auto"}}, {"type": "text", "text": "$ASK"}]}]`,
		responseRoute: `"max_output_tokens": 4, "temperature": 0, "input": [{"role": "user", "content": [
			{"type": "input_image", "image_url": "$URL"}, {"type": "input_text", "text": "$ASK"}]}]`,
		messageRoute: `"max_tokens": 4, "temperature": 0, "messages": [{"role": "user", "content": [
			{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "$BARE"}},
			{"type": "text", "text": "$ASK"}]}]`,
		ollamaRoute:          ollama + `, "messages": [{"role": "user", "content": "$ASK", "images": ["$BARE"]}]`,
		"POST /api/generate": ollama + `, "prompt": "$ASK", "images": ["$BARE"]`,
	} {
		r := s.call(t.Context(), route, `{"model": "tiny-smolvlm", `+fill.Replace(fields)+"}")
		var reply any
		must(0, json.Unmarshal([]byte(r.body), &reply))
		got := string(must(json.Marshal(reply)))
		if !strings.Contains(got, string(answer)) || strings.Contains(got, `"context"`) {
			t.Errorf("%s: got %s, want the answer %s", route, got, answer)
		}
	}

	count := s.call(t.Context(), "POST /v1/messages/count_tokens",
		fill.Replace(`{"messages": [{"role": "user", "content": [
		{"type": "image", "source": {"data": "$BARE"}}, {"type": "text", "text": "$ASK"}]}]}`))
	if !strings.Contains(count.body, fmt.Sprint(":", len(want.Prompt))) {
		t.Errorf("counted %s, want %d", count.body, len(want.Prompt))
	}
}

func TestPicturesThatAChatRefuses(t *testing.T) {
	s, cat := serve(t, nil, "tiny-smolvlm", "tiny-llama"), dataURL("cat.png")
	for _, c := range []struct{ model, url, want string }{
		{"tiny-llama", cat, "does not see images"},
		{"tiny-smolvlm", s.url + "/cat.png", "fetches nothing"},
		{"tiny-smolvlm", "", "must be a data URL"},
		{"tiny-smolvlm", "data:image/png;base64,AAAA", "cannot be read"},
		{"tiny-smolvlm", cat[:1002], "image 1"},
	} {
		const body = `{"model": %q, "messages": [{"role": "user", "content": [{"type": "image_url", "image_url": %q}]}]}`
		r := s.call(t.Context(), chatRoute, fmt.Sprintf(body, c.model, c.url))
		if r.status != 400 || !strings.Contains(r.body, c.want) {
			t.Errorf("%.40s: got %d %s, want %q", c.url, r.status, r.body, c.want)
		}
	}
}

func TestModelsThatSeeSaySo(t *testing.T) {
	emptyCache(t)
	cache("sees", "tiny-gemma3-vision")
	cache("blind", "tiny-llama")
	onDemand, opened := serveCache(t, nil), serve(t, nil, "tiny-smolvlm", "tiny-llama")
	for _, c := range []struct {
		server *testServer
		model  string
		sees   bool
	}{
		{onDemand, "o/sees", true}, {onDemand, "o/blind", false},
		{opened, "tiny-smolvlm", true}, {opened, "tiny-llama", false},
	} {
		for _, r := range []reply{
			c.server.call(t.Context(), "GET /v1/models/"+c.model, ""),
			c.server.call(t.Context(), "POST /api/show", fmt.Sprintf(`{"model": %q}`, c.model)),
		} {
			if r.status != 200 || strings.Contains(r.body, `"vision"`) != c.sees {
				t.Errorf("%s: got %s", c.model, r.body)
			}
		}
	}
}
