package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the folders from the top down, as docs/architecture.md does. A file belongs to the first that holds it.
var layers = []string{
	"cmd/", "examples/", "bench/", "tests/", "internal/optest/", "internal/cudasim/", "internal/server/",
	"internal/transcript/", "pipeline/", "models/", "loader/",
	"tokenizer/", "audio/", "nn/", "tensor/", "device/", "internal/",
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(path+"/", folder) })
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
			case strings.HasPrefix(path, "models/") && strings.HasPrefix(target, "internal/"):
				t.Errorf("%s imports %s, which a user's model could not", path, target)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
