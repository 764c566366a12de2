package loader

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The advice here continues an error that says which file a model lacks.

// foreignFormats are the weights of other engines, by the names of their files.
var foreignFormats = []struct {
	name  string
	files *regexp.Regexp
}{
	{"ONNX", regexp.MustCompile(`\.(onnx|ort)$`)},
	{"TensorFlow", regexp.MustCompile(`\.(h5|keras|pb|tflite)$|\.ckpt\.index$`)},
	{"Flax", regexp.MustCompile(`\.msgpack$`)},
	{"OpenVINO", regexp.MustCompile(`openvino.*\.xml$`)},
	{"Core ML", regexp.MustCompile(`\.(mlmodelc?|mlpackage)(/|$)`)},
	{"MLX", regexp.MustCompile(`weights\.npz$`)},
	{"CTranslate2", regexp.MustCompile(`^(shared_)?vocabulary\.(json|txt)$`)},
	{"GGML", regexp.MustCompile(`ggml.*\.bin$`)},
}

// listFiles returns the names of the model's files, as far as they can be had.
func (c *Checkpoint) listFiles(ctx context.Context) (names []string) {
	if dir, ok := c.store.(folder); ok {
		for _, pattern := range []string{"*", "onnx/*", "openvino/*"} {
			matches, _ := fs.Glob(os.DirFS(string(dir)), pattern)
			names = append(names, matches...)
		}
		return names
	}
	if names := c.listed(); names != nil {
		return names
	}
	usual := []string{adapterConfigFile, "onnx/model.onnx", "model.onnx", "tf_model.h5", "flax_model.msgpack"}
	return slices.DeleteFunc(usual, func(name string) bool { return !c.store.Has(ctx, name) })
}

// adviceOnFormats is for a model whose files are for other engines. It is empty for any other.
func adviceOnFormats(names []string) string {
	var formats []string
	for _, format := range foreignFormats {
		if slices.ContainsFunc(names, format.files.MatchString) {
			formats = append(formats, format.name)
		}
	}
	if formats == nil {
		return ""
	}
	return fmt.Sprintf("; its weights are in the format of %s, which Wick does not read: name the model that it was "+
		"converted from, or a safetensors, PyTorch or GGUF release", strings.Join(formats, " and "))
}

func (c *Checkpoint) adviceWithoutWeights(ctx context.Context) string {
	names := c.listFiles(ctx)
	isTensors := func(name string) bool { return path.Dir(name) == "." && path.Ext(name) == ".safetensors" }
	if i := slices.IndexFunc(names, isTensors); i >= 0 && names[i] != weightsFile {
		return fmt.Sprintf("; if %s has the weights under transformers' names, name that file", names[i])
	}
	if advice := adviceOnFormats(names); advice != "" {
		return advice
	}
	return "; weights under another name can be named as a file"
}

func (c *Checkpoint) adviceWithoutConfig(ctx context.Context) string {
	if c.repo != nil && c.repo.Listed() == nil && len(c.repo.Cached()) == 0 && !c.store.Has(ctx, adapterConfigFile) {
		return "" // There may be no such model at all.
	}
	names := c.listFiles(ctx)
	if slices.Contains(names, adapterConfigFile) {
		return "; it is a LoRA adapter, so name its base model and pass this as the adapter"
	}
	if modules, _ := c.modules(ctx); len(modules) > 0 && !modules[0].isEncoder() {
		return fmt.Sprintf("; its first module is a %s, and Wick runs only models that start with a Transformer",
			modules[0].Type)
	}
	if i := slices.IndexFunc(names, isGGUFName); i >= 0 {
		return fmt.Sprintf("; to run one of its GGUF files, add /%s or its like", names[i])
	}
	if advice := adviceOnFormats(names); advice != "" || c.repo != nil {
		return advice
	}
	return "; name the folder that holds the model's config.json and weights"
}
