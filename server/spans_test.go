package server

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
)

func dataOf[Item any](t *testing.T, s *testServer, route, body string) []Item {
	t.Helper()
	var response struct{ Data []Item }
	if got := s.call(t.Context(), route, body); got.status != 200 || json.Unmarshal([]byte(got.body), &response) != nil {
		t.Fatalf("%s: %+v", route, got)
	}
	return response.Data
}

func TestTagsAnswersAndLabelsAreThoseOfTheGoAPI(t *testing.T) {
	s := serve(t, nil, "tiny-bert-tagger", "tiny-deberta-answerer", "tiny-deberta")
	ctx, texts := t.Context(), []string{"Où est Ada?", strings.Repeat("The fox jumps. ", 30)}
	input := `{"input": ` + string(must(json.Marshal(texts)))

	taggings := must(s.models[0].Task.(*pipeline.Tagger).Tag(ctx, texts))
	sameEntities := func(a, b pipeline.Tagging) bool { return slices.Equal(a.Entities, b.Entities) }
	if got := dataOf[pipeline.Tagging](t, s, "POST /v1/tag", input+`}`); !slices.EqualFunc(got, taggings, sameEntities) {
		t.Errorf("got %+v, want %+v", got, taggings)
	}

	answers := must(s.models[1].Task.(*pipeline.Answerer).Answer(ctx, "Who?", texts))
	answers[0].Tokens, answers[1].Tokens = 0, 0 // They are in the usage.
	if got := dataOf[pipeline.Excerpt](t, s, "POST /v1/answer", input+`, "question": "Who?"}`); !slices.Equal(got, answers) {
		t.Errorf("got %+v, want %+v", got, answers)
	}

	c := s.models[2].Task.(*pipeline.Classifier)
	candidates := pipeline.Candidates{Labels: []string{"a", "b"}, Template: "On {}", Independent: true}
	pairs := []pipeline.Pair{{First: texts[0], Second: "a"}, {First: texts[1], Second: "b"}}
	sameLabels := func(a, b pipeline.Classification) bool { return slices.Equal(a.Labels, b.Labels) }
	for fields, want := range map[string][]pipeline.Classification{
		`"labels": ["a", "b"], "template": "On {}", "multi_label": true`: must(c.ZeroShot(ctx, texts, candidates)),
		`"text_pair": ["a", "b"]`: must(c.ClassifyPairs(ctx, pairs)),
	} {
		got := dataOf[pipeline.Classification](t, s, "POST /v1/classify", input+`, `+fields+`}`)
		if !slices.EqualFunc(got, want, sameLabels) {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
	}

	many := `[` + strings.Repeat(`"a", `, 999) + `"a"]`
	for _, c := range [][3]string{
		{"tag", `"input": []`, "input"},
		{"answer", `"input": "a"`, "question"},
		{"answer", `"input": "a", "question": "` + texts[1] + `"`, "question leaves none"},
		{"classify", `"input": "a", "labels": []`, "labels"},
		{"classify", `"input": "a", "multi_label": true`, "labels"},
		{"classify", `"input": ` + many + `, "labels": ` + many, "from 1 to 32"},
		{"classify", `"input": "a", "labels": ["a"], "text_pair": "b"`, "text_pair"},
		{"classify", `"input": "a", "text_pair": ["b", "c"]`, "text_pair"},
	} {
		s.call(ctx, "POST /v1/"+c[0], `{`+c[1]+`}`).expectError(t, 400, c[2])
	}
}
