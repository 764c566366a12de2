package tests

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	invopop "github.com/invopop/jsonschema"

	"github.com/wick/wick/pipeline"
)

// sampleAnswers returns answers to a schema from a model with random weights, less the few that ramble past the limit.
func sampleAnswers(t *testing.T, schema []byte, n int) (texts []string) {
	t.Helper()
	g := must(pipeline.OpenGenerator(t.Context(), "../weights/tiny-llama", onCPU))
	defer g.Close()
	partial := make([]string, n)
	for piece, err := range g.Answers(t.Context(), []pipeline.Input{pipeline.TextInput("JSON:")}, n,
		pipeline.JSONSchema(schema), brevity(g, 4), pipeline.Temperature(1), pipeline.Seed(1), pipeline.MaxTokens(1000)) {
		if err != nil {
			t.Errorf("%s: %v", schema, err)
			return []string{}
		}
		if partial[piece.Index] += piece.Text; piece.Finish != nil && piece.Finish.Reason == pipeline.FinishStop {
			texts = append(texts, partial[piece.Index])
		}
	}
	if len(texts) < n*3/4 {
		t.Errorf("%s: only %d of %d answers ended", schema, len(texts), n)
	}
	return texts
}

// It needs python3 with pydantic and email-validator, and node with zod on NODE_PATH.
func TestRealLibraries(t *testing.T) {
	requireRealModels(t)
	for _, library := range [][2]string{{"python3", "libraries/pydantic_models.py"}, {"node", "libraries/zod_models.cjs"}} {
		run := func(input []byte, args ...string) []byte {
			cmd := exec.CommandContext(t.Context(), library[0], append([]string{library[1]}, args...)...)
			cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
			return must(cmd.Output())
		}
		var schemas map[string]json.RawMessage
		must(0, json.Unmarshal(run(nil, "schemas"), &schemas))
		answers, total := map[string][]string{}, 0
		for name, schema := range schemas {
			answers[name] = sampleAnswers(t, schema, 20)
			total += len(answers[name])
		}
		if complaints := run(must(json.Marshal(answers))); len(complaints) > 0 || len(schemas) < 15 {
			t.Errorf("%s, with %d models:\n%s", library[1], len(schemas), complaints)
		}
		t.Logf("%s parsed %d answers for %d models", library[1], total, len(schemas))
	}
}

type parcel struct {
	ID      string         `json:"id"               jsonschema:"format=uuid"`
	Code    string         `json:"code"             jsonschema:"pattern=^[A-Z]+$,maxLength=4"`
	Grams   uint16         `json:"grams"            jsonschema:"minimum=1,maximum=30000"`
	Speed   string         `json:"speed"            jsonschema:"enum=slow,enum=fast,default=slow"`
	Sent    time.Time      `json:"sent"`
	From    net.IP         `json:"from"`
	Label   []byte         `json:"label"`
	Size    [3]float64     `json:"size"`
	Extra   map[string]any `json:"extra,omitempty"`
	Note    *string        `json:"note"             jsonschema:"nullable"`
	Street  string         `json:"street,omitempty" jsonschema:"oneof_required=home"`
	Locker  int            `json:"locker,omitempty" jsonschema:"oneof_required=away"`
	Another *parcel        `json:"another,omitempty"`
}

func TestSchemasOfGoTypes(t *testing.T) {
	schema := must(json.Marshal(invopop.Reflect(parcel{})))
	for _, text := range sampleAnswers(t, schema, 8) {
		requireValid(t, schema, text)
		if err := json.Unmarshal([]byte(text), new(parcel)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
