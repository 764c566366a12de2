package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/models"
	"github.com/wick/wick/models/bert"
	"github.com/wick/wick/models/llama"
	"github.com/wick/wick/models/mimi"
	"github.com/wick/wick/models/whisper"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
)

// disguised returns a copy of a checkpoint whose model_type is unknown, and the architecture that opens it.
func disguised[Config, Model any](t *testing.T, name string, parse func([]byte) (Config, error), load func(nn.Params, Config) Model) (string, pipeline.Option) {
	folder := t.TempDir()
	config := succeed(os.ReadFile("../weights/" + name + "/config.json"))
	const key, unknown = `"model_type": "`, `"model_type": "my-`
	err := errors.Join(
		os.CopyFS(folder, os.DirFS("../weights/"+name)),
		os.WriteFile(filepath.Join(folder, "config.json"), bytes.ReplaceAll(config, []byte(key), []byte(unknown)), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	return folder, pipeline.Architecture(func(data []byte) (Config, error) {
		return parse(bytes.ReplaceAll(data, []byte(unknown), []byte(key)))
	}, load)
}

func TestAnArchitectureChoosesTheTask(t *testing.T) {
	opened := func(folder string, architecture pipeline.Option) string {
		if _, err := pipeline.Open(t.Context(), folder); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("without the architecture: got %v", err)
		}
		task := succeed(pipeline.Open(t.Context(), folder, architecture))
		defer task.Close()
		return strings.TrimPrefix(fmt.Sprintf("%T", task), "*pipeline.")
	}
	asInterface := func(p nn.Params, c *llama.Config) models.LanguageModel { return llama.Load(p, c) }
	got := fmt.Sprint([]string{
		opened(disguised(t, "tiny-llama", llama.ParseConfig, asInterface)),
		opened(disguised(t, "tiny-bert-reranker", bert.ParseConfig, bert.Load)),
		opened(disguised(t, "tiny-bert-reranker", bert.ParseClassifierConfig, bert.LoadClassifier)),
		opened(disguised(t, "tiny-distilbert", bert.ParseClassifierConfig, bert.LoadClassifier)),
		opened(disguised(t, "tiny-whisper", whisper.ParseConfig, whisper.Load)),
		opened(disguised(t, "tiny-mimi", mimi.ParseConfig, mimi.Load)),
	})
	if got != "[Generator Embedder Reranker Classifier Transcriber Codec]" {
		t.Errorf("got %s", got)
	}
}

func TestAnArchitectureGetsTheCheckpointsSettings(t *testing.T) {
	folder, architecture := disguised(t, "tiny-bert", bert.ParseConfig, bert.Load)
	e := succeed(pipeline.OpenEmbedder(t.Context(), folder, architecture))
	defer e.Close()
	text := strings.Repeat("a text past the limit ", 20)
	if !sameVector(vectorOf(t, e, text), vectorOf(t, openEmbedder(t, "../weights/tiny-bert"), text)) {
		t.Error("the vector is not that of the built-in model")
	}
}

func TestUnsuitableArchitectures(t *testing.T) {
	const name = "../weights/tiny-llama"
	_, err := pipeline.OpenEmbedder(t.Context(), name, pipeline.Architecture(llama.ParseConfig, llama.Load))
	if !errors.Is(err, pipeline.ErrInvalidInput) || !strings.Contains(err.Error(), "needs a models.Encoder, which *llama.Model is not") {
		t.Errorf("for another task: got %v", err)
	}
	_, err = pipeline.Open(t.Context(), name, pipeline.Architecture(llama.ParseConfig, func(nn.Params, *llama.Config) int { return 0 }))
	if !errors.Is(err, pipeline.ErrInvalidInput) {
		t.Errorf("for no task: got %v", err)
	}
	refusal := errors.New("too wide")
	_, err = pipeline.OpenGenerator(t.Context(), name, pipeline.Architecture(func([]byte) (*llama.Config, error) { return nil, refusal }, llama.Load))
	if !errors.Is(err, refusal) {
		t.Errorf("for a refused config: got %v", err)
	}
}
