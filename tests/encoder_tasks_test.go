package tests

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
)

func init() {
	deviceChecks["encoder tasks"] = func(t *testing.T, dev *device.Device) { checkEncoderTasks(t, dev, "tiny") }
}

func TestRealEncoderTasks(t *testing.T) {
	requireRealModels(t)
	checkEncoderTasks(t, device.CPU(), "published")
}

// readEncoderReference reads a file whose models are named from the repository's root.
func readEncoderReference(name string, into any) {
	data := string(must(os.ReadFile("testdata/encoders/" + name + ".json")))
	must(0, json.Unmarshal([]byte(strings.ReplaceAll(data, `"weights/`, `"../weights/`)), into))
}

// checkEncoderTasks compares with reference/encoder_tasks.py, whose last text needs several windows.
func checkEncoderTasks(t *testing.T, dev *device.Device, group string) {
	var ref struct {
		Texts []string
		Tag   []struct {
			Model    string
			Entities [][]pipeline.Entity
		}
		Answer []struct {
			Model, Question string
			Answers         []pipeline.Excerpt
		}
		Entail []entailmentReference
	}
	readEncoderReference("tasks-"+group, &ref)
	for _, want := range ref.Tag {
		t.Run("tag "+want.Model, func(t *testing.T) {
			tagger := must(pipeline.OpenTagger(t.Context(), want.Model, pipeline.Device(dev)))
			defer tagger.Close()
			for i, got := range must(tagger.Tag(t.Context(), ref.Texts)) {
				requireEntities(t, ref.Texts[i], got.Entities, want.Entities[i])
			}
		})
	}
	for _, want := range ref.Answer {
		t.Run("answer "+want.Question, func(t *testing.T) {
			answerer := must(pipeline.OpenAnswerer(t.Context(), want.Model, pipeline.Device(dev)))
			defer answerer.Close()
			for i, got := range must(answerer.Answer(t.Context(), want.Question, ref.Texts)) {
				requireWithin(t, "score", []float32{got.Score}, []float32{want.Answers[i].Score}, 1e-4)
				if got.Score, got.Tokens = want.Answers[i].Score, 0; got != want.Answers[i] {
					t.Errorf("text %d: got %+v, want %+v", i, got, want.Answers[i])
				}
			}
		})
	}
	for _, want := range ref.Entail {
		t.Run("entail "+want.Model, func(t *testing.T) { want.check(t, dev, ref.Texts[:len(want.Pairs)]) })
	}
}

func requireEntities(t *testing.T, text string, got, want []pipeline.Entity) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%.20q has %d entities, want %d", text, len(got), len(want))
	}
	scores, wantScores := []float32{0}, []float32{0} // There may be no entities.
	for i, e := range want[:min(len(got), len(want))] {
		scores, wantScores = append(scores, got[i].Score), append(wantScores, e.Score)
		if e.Text, e.Score = text[e.Start:e.End], got[i].Score; got[i] != e {
			t.Fatalf("got %+v, want %+v", got[i], e)
		}
	}
	requireWithin(t, "scores", scores, wantScores, 1e-4)
}

type entailmentReference struct {
	Model    string
	ZeroShot []struct {
		Candidates pipeline.Candidates
		Labels     [][]pipeline.Label
	}
	Pairs [][]pipeline.Label // each text with the first
}

func (want entailmentReference) check(t *testing.T, dev *device.Device, texts []string) {
	if !strings.HasPrefix(want.Model, "../weights/") {
		requireLargeModels(t)
	}
	c := must(pipeline.OpenClassifier(t.Context(), want.Model, pipeline.Device(dev)))
	defer c.Close()
	for _, zeroShot := range want.ZeroShot {
		requireClasses(t, must(c.ZeroShot(t.Context(), texts, zeroShot.Candidates)), zeroShot.Labels, 1e-4)
	}
	var pairs []pipeline.Pair
	for _, text := range texts {
		pairs = append(pairs, pipeline.Pair{First: text, Second: texts[0]})
	}
	requireClasses(t, must(c.ClassifyPairs(t.Context(), pairs)), want.Pairs, 1e-4)
}

func requireClasses(t *testing.T, got []pipeline.Classification, want [][]pipeline.Label, tolerance float64) {
	t.Helper()
	var scores, wantScores []float32
	for i, labels := range want {
		for j, label := range labels {
			scores, wantScores = append(scores, got[i].Labels[j].Score), append(wantScores, label.Score)
			if got[i].Labels[j].Name != label.Name || got[i].Label != got[i].Labels[0] {
				t.Errorf("text %d: got %+v, want %v", i, got[i], labels)
			}
		}
	}
	requireWithin(t, "scores", scores, wantScores, tolerance)
}

// With windows of all its 512 positions, this model misses the names that fall late in one.
func TestRealTaggerFindsEveryNameInALongText(t *testing.T) {
	requireRealModels(t)
	const name, times = "Priya Natarajan", 24
	text := strings.Repeat(strings.Repeat("The weather was mild and nothing much happened. ", 2)+name+" left. ", times)
	tagger := must(pipeline.OpenTagger(t.Context(), "dslim/bert-base-NER"))
	defer tagger.Close()
	entities := must(tagger.Tag(t.Context(), []string{text}))[0].Entities
	if len(entities) != times || slices.ContainsFunc(entities, func(e pipeline.Entity) bool { return e.Text != name }) {
		t.Errorf("got %d entities, want %d: %+v", len(entities), times, entities)
	}
}

// The texts have 5 tokens, and 2,000 or as many as the model takes.
func TestRealEmbeddingsAtBothLengths(t *testing.T) {
	requireLargeModels(t)
	var recorded []struct {
		Model   string
		Texts   []string
		Tokens  []int
		Vectors [][]float32
	}
	readEncoderReference("lengths", &recorded)
	for _, want := range recorded {
		t.Run(want.Model, func(t *testing.T) {
			e := must(pipeline.OpenEmbedder(t.Context(), want.Model, pipeline.MaxLength(want.Tokens[1])))
			defer e.Close()
			for i, got := range must(e.Embed(t.Context(), want.Texts)) {
				if got.Tokens != want.Tokens[i] {
					t.Errorf("read %d tokens, want %d", got.Tokens, want.Tokens[i])
				}
				requireWithin(t, "vector", got.Vector, want.Vectors[i], 1e-4)
			}
		})
	}
}
