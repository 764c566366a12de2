package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/wick/wick/pipeline"
)

const tinyBERT = "../../weights/tiny-bert"

func TestScoresAreThoseOfSentenceTransformers(t *testing.T) {
	var recorded struct {
		Query  string
		Texts  []string
		Embed  []struct{ Vectors [][]float64 } // tiny-bert's are first, and of unit length
		Rerank []struct{ Scores []float64 }
	}
	data, err := os.ReadFile("../../tests/testdata/encoders/tiny.json")
	if err = errors.Join(err, json.Unmarshal(data, &recorded)); err != nil {
		t.Fatal(err)
	}
	folder, texts := t.TempDir(), recorded.Texts[:4] // The second is empty.
	cosines := make([]float64, len(texts))
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".txt")), []byte("\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		for j, element := range recorded.Embed[0].Vectors[i] {
			cosines[i] += element * recorded.Embed[0].Vectors[3][j]
		}
	}
	for _, c := range []struct {
		reranker, query string
		want            []float64
	}{
		{"", texts[3], cosines},
		{"../../weights/tiny-bert-reranker", recorded.Query, recorded.Rerank[0].Scores},
	} {
		var out strings.Builder
		if err := run(t.Context(), &out, settings{tinyBERT, c.reranker, 5}, folder, []string{c.query}); err != nil {
			t.Fatal(err)
		}
		hits := regexp.MustCompile(`(\d)\.txt:2: (\S+)\n(.*)\n`).FindAllStringSubmatch(out.String(), -1)
		if len(hits) != 3 {
			t.Fatalf("want three hits, got\n%s", &out)
		}
		previous := math.Inf(1)
		for _, hit := range hits {
			i, _ := strconv.Atoi(hit[1])
			score, _ := strconv.ParseFloat(hit[2], 64)
			if math.Abs(score-c.want[i]) > 6e-4 || c.want[i] > previous || hit[3] != strings.TrimSpace(texts[i]) {
				t.Errorf("got %q, want the score %v and the best first", hit[0], c.want[i])
			}
			previous = c.want[i]
		}
	}
}

func TestFoldersAsTheyAre(t *testing.T) {
	folder := fstest.MapFS{}
	for name, content := range map[string]string{
		".git/notes.txt":   "hidden",
		"._NOTES.TXT":      "hidden",
		"NOTES.TXT":        "\ufeffone\r\ntwo\r\n \t\r\n\r\nthree",
		"binary.txt":       "PK\x03\x04\x00",
		"empty.md":         "",
		"latin1.txt":       "caf\xe9",
		"old.md/mac.md":    "\rfour\r\rfive\r",
		"photo.png":        "\x89PNG",
		"old.md/utf16.txt": "\xff\xfe\xe9\x00\r\x00\n\x00",
	} {
		folder[name] = &fstest.MapFile{Data: []byte(content)}
	}
	var skipped []string
	got := readFolder(folder, func(string) bool { return true }, func(file string, _ error) { skipped = append(skipped, file) })
	want := []passage{
		{"NOTES.TXT", 1, "one\ntwo"}, {"NOTES.TXT", 5, "three"},
		{"old.md/mac.md", 2, "four"}, {"old.md/mac.md", 4, "five"}, {"old.md/utf16.txt", 1, "é"},
	}
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(skipped, []string{"binary.txt", "latin1.txt"}) {
		t.Errorf("got %+v, skipping %q", got, skipped)
	}
}

func TestLongParagraphsLoseNothing(t *testing.T) {
	e, err := pipeline.OpenEmbedder(t.Context(), tinyBERT)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	text := strings.Repeat("The wick is lit. A candle burns\n", 200) + strings.Repeat("天", 2000)
	x, err := newIndex(t.Context(), e, fstest.MapFS{"long.txt": {Data: []byte(text)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	rest := text
	for i, p := range x.passages {
		line := 1 + strings.Count(text[:len(text)-len(rest)], "\n")
		if !strings.HasPrefix(rest, p.text) || p.line != line || !utf8.ValidString(p.text) || x.vectors[i].Dropped > 0 {
			t.Fatalf("%+v, with %d tokens dropped, is not what line %d has next", p, x.vectors[i].Dropped, line)
		}
		rest = strings.TrimSpace(rest[len(p.text):])
	}
	if rest != "" {
		t.Errorf("%d bytes are in no passage", len(rest))
	}
}
