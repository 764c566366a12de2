package loader

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/loader/internal/hub"
)

var hubNames = map[string]hubName{
	"a/b":                                     {"a/b", "main", "", ""},
	"gpt2@v1":                                 {"gpt2", "v1", "", ""},
	"hf.co/a/b:Q4_K_M":                        {"a/b", "main", "", "Q4_K_M"},
	"hf://a/b@refs/pr/3/x.gguf":               {"a/b", "refs/pr/3", "x.gguf", ""},
	"https://huggingface.co/a/b/":             {"a/b", "main", "", ""},
	"https://huggingface.co/a/b/tree/v2":      {"a/b", "v2", "", ""},
	"https://hf.co/a/b?show_file_info=x.gguf": {"a/b", "main", "x.gguf", ""},

	"https://huggingface.co/a/b/blob/main/x.gguf":                         {"a/b", "main", "x.gguf", ""},
	"https://huggingface.co/a/b/blob/main/config.json#L3":                 {"a/b", "main", "", ""},
	"https://huggingface.co/a/b/resolve/main/Q8/x%20y.gguf?download=true": {"a/b", "main", "Q8/x y.gguf", ""},
	"https://huggingface.co/a/b/resolve/refs%2Fpr%2F3/model.safetensors":  {"a/b", "refs/pr/3", "model.safetensors", ""},
	"https://mirror.example/a/b/resolve/main/x.gguf":                      {"a/b", "main", "x.gguf", ""},
}

var wrongNames = map[string]string{
	"smollm2:135m":                        "ollama show --modelfile smollm2:135m",
	"llama3.2:latest":                     "Ollama's registry",
	"https://ollama.com/library/smollm2":  "Ollama's registry",
	"https://elsewhere.example/a/x.gguf":  "set HF_ENDPOINT",
	"./model.gguf":                        "no file or folder",
	"models/x.gguf":                       "no file or folder",
	"https://huggingface.co/datasets/a/b": "nor a hub name",
}

func TestNamesAndPastedAddresses(t *testing.T) {
	t.Setenv("HF_ENDPOINT", "https://mirror.example/")
	for name, want := range hubNames {
		if got, err := parseHubName(name); got != want || err != nil {
			t.Errorf("%s: got %q and error %v", name, got, err)
		}
	}
	for name, want := range wrongNames {
		if _, err := parseHubName(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got error %v, want %q", name, err, want)
		}
	}
}

func FuzzHubName(f *testing.F) {
	for name := range hubNames {
		f.Add(name)
	}
	for name := range wrongNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		n, err := parseHubName(name)
		if err == nil && (!hub.ValidID(n.id) || n.file != "" && (n.tag != "" || !isWeightsName(n.file))) {
			t.Errorf("%q became %q", name, n)
		}
	})
}

// choices follow find_best_model in llama.cpp's common/download.cpp, but for the last two, where it errs.
var choices = []struct{ names, tag, want string }{
	{"mtp-x-Q8_0.gguf x-it-qat-Q8_0.gguf", "Q8_0", "x-it-qat-Q8_0.gguf"},
	{"dflash-Q8_0.gguf eagle3-Q8_0.gguf imatrix-Q8_0.gguf mmproj-Q8_0.gguf x-Q8_0.gguf", "q8_0", "x-Q8_0.gguf"},
	{"x-Q2_K.gguf x-Q4_K_M.gguf x-Q8_0.gguf", "", "x-Q4_K_M.gguf"},
	{"x-Q2_K.gguf x-Q4_0.gguf x-Q8_0.gguf", "", "x-Q8_0.gguf"},
	{"README.md imatrix.gguf mmproj.gguf x-Q2_K.gguf x-Q4_0.gguf", "", "x-Q2_K.gguf"},
	{"x-Q5_K_M-imat.gguf x-Q5_K_S-imat.gguf", "Q5_K_M", "x-Q5_K_M-imat.gguf"},
	{"x-Q6_K_L.gguf x.Q6_K.gguf", "Q6_K", "x.Q6_K.gguf"},
	{"x-UD-Q4_K_XL.gguf", "Q4_K_XL", "x-UD-Q4_K_XL.gguf"},
	{"Q8_0/a-Q8_0-00002-of-00002.gguf Q8_0/x-Q8_0-00001-of-00002.gguf", "Q8_0", "Q8_0/x-Q8_0-00001-of-00002.gguf"},
	{"x-BF16.gguf", "F16", "x-BF16.gguf"},
	{"mtp-x-Q8_0.gguf x-Q4_K_M.gguf", "Q8_0", ""},
	{"x-Q4_K_M.gguf", "Q4_K", ""},

	{"x-BF16.gguf x-F16.gguf", "F16", "x-F16.gguf"},
	{"x-imatrix-Q4_0.gguf", "Q4_0", "x-imatrix-Q4_0.gguf"},
}

func TestTheChoiceOfAGGUFFile(t *testing.T) {
	for _, c := range choices {
		if got := pickGGUF(strings.Fields(c.names), c.tag); got != c.want {
			t.Errorf("%q among %s: got %q, want %q", c.tag, c.names, got, c.want)
		}
	}
}

func FuzzGGUFChoice(f *testing.F) {
	for _, c := range choices {
		f.Add(c.names, c.tag)
	}
	f.Fuzz(func(t *testing.T, listing, tag string) {
		names := strings.Fields(listing)
		file := pickGGUF(names, strings.ToValidUTF8(tag, "?"))
		if file != "" && (!slices.Contains(names, file) || splitParts(file)[0] != file) {
			t.Errorf("%q among %q: got %q", tag, names, file)
		}
	})
}
