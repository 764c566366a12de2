package tests

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline"
)

// A settingsCase is an encoder with edited side files, as reference/encoder_settings.py records it.
type settingsCase struct {
	Name, Kind, Base string
	Kept             map[string]string // the base's files, by their new names
	Written          map[string][]byte
	Prompt, Task     string
	Query            repeatedText
	Texts            []repeatedText
	Want             [][]float32
}

// A repeatedText is a list of parts, each with its count.
type repeatedText [][2]any

func (parts repeatedText) String() string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(strings.Repeat(part[0].(string), int(part[1].(float64))))
	}
	return text.String()
}

func settingsCases() (cases []settingsCase) {
	data := must(os.ReadFile("testdata/encoders/settings.json.gz"))
	must(0, json.NewDecoder(must(gzip.NewReader(bytes.NewReader(data)))).Decode(&cases))
	return cases
}

// folder writes the case's model.
func (c settingsCase) folder(t *testing.T) string {
	dir := t.TempDir()
	write := func(name string, data []byte) {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	for name, origin := range c.Kept {
		write(name, must(os.ReadFile(filepath.Join("..", c.Base, origin))))
	}
	for name, data := range c.Written {
		write(name, data)
	}
	return dir
}

// answer returns the vectors or scores of the case's texts, end to end.
func (c settingsCase) answer(ctx context.Context, dir string) (values []float32, err error) {
	var texts []string
	for _, text := range c.Texts {
		texts = append(texts, text.String())
	}
	switch onCPU := pipeline.Device(device.CPU()); c.Kind {
	case "embed":
		e, err := pipeline.OpenEmbedder(ctx, dir, onCPU)
		if err != nil {
			return nil, err
		}
		defer e.Close()
		embeddings, err := e.Embed(ctx, texts, pipeline.PromptName(c.Prompt), pipeline.EmbedAs(c.Task))
		for _, embedding := range embeddings {
			values = append(values, embedding.Vector...)
		}
		return values, err
	case "rerank":
		r, err := pipeline.OpenReranker(ctx, dir, onCPU)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		matches, err := r.Rerank(ctx, c.Query.String(), texts)
		values = make([]float32, len(matches))
		for _, match := range matches {
			values[match.Index] = match.Score
		}
		return values, err
	default:
		classifier, err := pipeline.OpenClassifier(ctx, dir, onCPU)
		if err != nil {
			return nil, err
		}
		defer classifier.Close()
		results, err := classifier.Classify(ctx, texts)
		for _, result := range results {
			for _, label := range result.Labels {
				values = append(values, label.Score)
			}
		}
		return values, err
	}
}

func TestEncodersObeyTheirSideFiles(t *testing.T) {
	for _, c := range settingsCases() {
		t.Run(c.Name, func(t *testing.T) {
			got, err := c.answer(t.Context(), c.folder(t))
			if err != nil {
				t.Fatal(err)
			}
			requireWithin(t, c.Kind, got, slices.Concat(c.Want...), 1e-4)
		})
	}
}

func TestACrossEncoderOfModulesOpensAsAReranker(t *testing.T) {
	cases := settingsCases()
	i := slices.IndexFunc(cases, func(c settingsCase) bool { return c.Name == "a reranker of modules" })
	task := must(pipeline.Open(t.Context(), cases[i].folder(t), pipeline.Device(device.CPU())))
	defer task.Close()
	if _, ok := task.(*pipeline.Reranker); !ok {
		t.Errorf("got a %T", task)
	}
}

// FuzzEncoderSideFiles replaces one settings file of a case. The model may then fail, but with an error.
func FuzzEncoderSideFiles(f *testing.F) {
	var cases []settingsCase
	var files []string
	seeded := []string{"truncate_dim", "config_args", "use_residual", "CNN", "Router", "only_second"}
	for _, c := range settingsCases() {
		for name, data := range c.Written {
			if slices.Contains(seeded, c.Name) && strings.HasSuffix(name, ".json") {
				f.Add(c.Name+"/"+name, data)
				cases, files = append(cases, c), append(files, c.Name+"/"+name)
			}
		}
	}
	f.Fuzz(func(t *testing.T, file string, data []byte) {
		i := slices.Index(files, file)
		if i < 0 || bytes.Contains(bytes.ToLower(data), []byte("tokenizer_name_or_path")) { // which may ask the hub
			return
		}
		dir := cases[i].folder(t)
		must(0, os.WriteFile(filepath.Join(dir, strings.TrimPrefix(file, cases[i].Name)), data, 0o600))
		if values, err := cases[i].answer(t.Context(), dir); err == nil && len(values) < len(cases[i].Texts) {
			t.Errorf("got %v, and no error", values)
		}
	})
}
