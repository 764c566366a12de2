package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the folders from the top down, as docs/architecture.md does. A file belongs to the first that holds it.
var layers = []string{
	"cmd/", "examples/", "bench/", "tests/", "internal/testing/", "server/",
	"internal/transcript/", "pipeline/", "models/", "loader/",
	"tokenizer/", "audio/", "vision/", "nn/", "tensor/", "device/", "internal/",
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(path+"/", folder) })
}

func TestTheManualListsTheSameLayers(t *testing.T) {
	_, layout, _ := strings.Cut(string(must(os.ReadFile("../docs/architecture.md"))), "## Layout")
	layout, _, _ = strings.Cut(layout, "\n## ")
	previous := 0
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(layout, -1) {
		for _, match := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			if layer := layerOf(match[1]); layer >= previous {
				previous = layer
			} else if match[1] != "weights/" {
				t.Errorf("%s is out of place in the table", match[1])
			}
		}
	}
	if previous != len(layers)-1 {
		t.Errorf("the table ends at %s", layers[previous])
	}
}

func TestImportsPointDown(t *testing.T) {
	root := os.DirFS("..")
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		if layerOf(path) < 0 {
			t.Errorf("%s is in no layer", path)
		}
		for _, spec := range file.Imports {
			quoted, _ := strconv.Unquote(spec.Path.Value)
			target, ours := strings.CutPrefix(quoted, "github.com/wick/wick/")
			switch {
			case !ours:
			case layerOf(target) < layerOf(path), target == "device" && strings.HasPrefix(path, "device/internal/"):
				t.Errorf("%s imports %s, which is above it", path, target)
			case strings.HasPrefix(path, "models/") && strings.HasPrefix(target, "internal/"),
				strings.HasPrefix(path, "examples/") && slices.Contains(strings.Split(target, "/"), "internal"):
				t.Errorf("%s imports %s, which a user's code could not", path, target)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
