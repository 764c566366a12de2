package loader_test

import (
	"path"
	"strings"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/loader/internal/hubtest"
)

// olderLayout returns tiny-bert as early sentence-transformers saved it.
func olderLayout() files {
	moved := files{"config.json": `{"__version__": "0.4.1"}`}
	for name, text := range readFolder(tinyBERT) {
		if name == "modules.json" {
			moved[name] = strings.Replace(text, `"path": ""`, `"path": "0_Transformer"`, 1)
		} else if path.Dir(name) == "." {
			moved["0_Transformer/"+name] = text
		} else {
			moved[name] = text
		}
	}
	return moved
}

func TestAnEncoderInItsOwnFolder(t *testing.T) {
	want := must(result(t.Context(), tinyBERT))
	for _, model := range []files{olderLayout(), olderLayout().with(files{"config.json": ""})} {
		for _, mirror := range []bool{false, true} {
			h := model.serve(t)
			h.Mirror = mirror
			where := must(loader.Pull(t.Context(), hubtest.Model))
			h.Requests()
			for _, name := range []string{model.folder(t), hubtest.Model, where} {
				if got, err := result(t.Context(), name); got != want {
					t.Errorf("%s: got %.80s and error %v", name, got, err)
				}
			}
			if requests := h.Requests(); requests != nil {
				t.Errorf("sent %v", requests)
			}
		}
	}
}

func TestPythonsNumbersUnderUnusedKeys(t *testing.T) {
	model := readFolder(tinyLlama)
	with := func(setting string) string {
		config := strings.TrimSuffix(strings.TrimSpace(model["config.json"]), "}") + ", " + setting + "}"
		return model.with(files{"config.json": config}).folder(t)
	}
	got, err := result(t.Context(), with(`"time_step_limit": [0.0, Infinity], "best": -Infinity, "loss": NaN`))
	if got != must(result(t.Context(), tinyLlama)) {
		t.Errorf("got %s and error %v", got, err)
	}
	requireError(t, second(result(t.Context(), with(`"rms_norm_eps": NaN`))), "rms_norm_eps")
	requireError(t, second(result(t.Context(), with(`"rms_norm_eps": Infinity`))), "rms_norm_eps")
}

func TestTheFilesOfOtherEnginesAreNamed(t *testing.T) {
	bare := readFolder(tinyBERT).with(files{"model.safetensors": ""})
	for format, model := range map[string]files{
		"ONNX":       bare.with(files{"onnx/model.onnx": "x"}),
		"of ONNX":    {"model.onnx": "x"},
		"TensorFlow": bare.with(files{"tf_model.h5": "x"}),
	} {
		model.serve(t)
		for _, name := range []string{model.folder(t), hubtest.Model} {
			requireError(t, second(result(t.Context(), name)), format, "the model that it was converted from")
		}
	}
}
