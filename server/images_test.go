package server

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

const picturesFolder = "../tests/testdata/pictures/"

func dataURL(name string) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(must(os.ReadFile(picturesFolder+name)))
}

type pictureVectors struct {
	Model                string
	Vectors, TextVectors [][]float64 // of coffee.png and cat.png; first of "a cat"
}

func recordedVectors(model string) pictureVectors {
	var recorded struct{ Models []pictureVectors }
	must(0, json.Unmarshal(must(os.ReadFile(picturesFolder+"tiny.json")), &recorded))
	isIt := func(m pictureVectors) bool { return m.Model == "weights/"+model }
	return recorded.Models[slices.IndexFunc(recorded.Models, isIt)]
}

func (s *testServer) embed(t *testing.T, model, input string) reply {
	return s.call(t.Context(), "POST /v1/embeddings", fmt.Sprintf(`{"model": %q, "input": %s}`, model, input))
}

func requireEmbeddings(t *testing.T, r reply, want ...[]float64) {
	t.Helper()
	got := decode[struct {
		Data []struct{ Embedding []float64 }
	}](t, r).Data
	if len(got) != len(want) {
		t.Fatalf("got %d vectors, want %d", len(got), len(want))
	}
	for i := range want {
		if !near(got[i].Embedding, want[i]) {
			t.Errorf("vector %d is %v, want %v", i, got[i].Embedding, want[i])
		}
	}
}

func TestPicturesAndTextsAreEmbeddedInOrder(t *testing.T) {
	s, want := serve(t, nil, "tiny-siglip"), recordedVectors("tiny-siglip")
	coffee, cat, words := want.Vectors[0], want.Vectors[1], want.TextVectors[0]
	urls := strings.NewReplacer("COFFEE", dataURL("coffee.png"), "CAT", dataURL("cat.png"))
	for input, vectors := range map[string][][]float64{
		`"CAT"`:                      {cat},
		`{"image": "CAT"}`:           {cat},
		`["COFFEE", "a cat", "CAT"]`: {coffee, words, cat},
		`[{"text": "a cat"}, "COFFEE", {"type": "image_url", "image_url": {"url": "CAT"}}]`: {words, coffee, cat},
	} {
		requireEmbeddings(t, s.embed(t, "tiny-siglip", urls.Replace(input)), vectors...)
	}
}

func TestAnImageClassifierIsServedForItsEmbeddings(t *testing.T) {
	emptyCache(t)
	cache("resnet", "tiny-resnet")
	requireEmbeddings(t, serveCache(t, nil).embed(t, "o/resnet", `"`+dataURL("cat.png")+`"`),
		recordedVectors("tiny-resnet").Vectors[1])
}

func TestBadPicturesAreRefusedAndNothingIsFetched(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was fetched") }))
	defer other.Close()
	s, cat := serve(t, nil, "tiny-dinov2", "tiny-bert"), dataURL("cat.png")
	huge := base64.StdEncoding.EncodeToString([]byte("GIF89a\x60\xea\x60\xea\x00\x00\x00"))
	for input, mention := range map[string]string{
		`{"image": "` + other.URL + `/a.png"}`:          "fetches nothing",
		`{"image": "` + picturesFolder + `cat.png"}`:    "fetches nothing",
		`["` + cat + `", "data:image/png;base64,%%"]`:   "input[1] is not base64",
		`"` + cat[:1022] + `"`:                          "cut short",
		`"data:image/gif;base64,` + huge + `"`:          "60000×60000",
		`[{"image": "` + cat + `", "text": "a"}]`:       "must list",
		`[{"image": "` + cat + `", "resize": "large"}]`: "must list",
		`[{}]`:    "must list",
		`"a cat"`: "no texts",
		`[1, 2]`:  "no texts",
	} {
		s.embed(t, "tiny-dinov2", input).expectError(t, http.StatusBadRequest, mention)
	}
	s.embed(t, "tiny-bert", `{"image": "`+cat+`"}`).expectError(t, http.StatusBadRequest, "no pictures")
	s.call(t.Context(), "POST /tokenize", `{"model": "tiny-dinov2", "prompt": "a"}`).
		expectError(t, http.StatusBadRequest, "no tokenizer")
}
