package loader

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/wick/wick/loader/internal/hub"
)

// A location is what a model's name stands for. Checkpoint.resolve completes it.
type location struct {
	store store
	repo  *hub.Repo // or nil, for a local model
	file  string    // the one weights file that the name singles out, if any
	tag   string    // the GGUF type that was named, such as Q4_K_M, if any
	gguf  bool
}

func locate(name string, o options) (location, error) {
	info, err := os.Stat(name)
	switch {
	case name == "":
		return location{}, errors.New("no model is named; give a hub name, a folder or a file")
	case errors.Is(err, fs.ErrPermission):
		return location{}, err
	case err != nil:
		return locateOnHub(name, o)
	case info.IsDir():
		return locateInFolder(name)
	}
	dir, file := folder(filepath.Dir(name)), filepath.Base(name)
	if file == configFile {
		return location{store: dir}, nil
	}
	return location{store: dir, file: file, gguf: isGGUFName(file) || startsAsGGUF(name)}, nil
}

// locateInFolder accepts, besides transformers' layout, a folder that holds just one GGUF model.
func locateInFolder(dir string) (location, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return location{}, err
	}
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".safetensors") {
			return location{store: folder(dir)}, nil
		}
		names = append(names, entry.Name())
	}
	models := ggufModels(names)
	if len(models) == 0 {
		models = ggufFirstParts(names) // A draft model runs too, where there is no other.
	}
	switch len(models) {
	case 0:
		return location{store: folder(dir)}, nil
	case 1:
		return location{store: folder(dir), file: models[0], gguf: true}, nil
	default:
		return location{}, fmt.Errorf("%s holds several GGUF models; name one of %s", dir, strings.Join(models, ", "))
	}
}

func locateOnHub(name string, o options) (location, error) {
	parsed, err := parseHubName(name)
	if err != nil {
		return location{}, err
	}
	if _, err := os.Stat(parsed.id); err == nil && strings.HasPrefix(name, parsed.id+"/") && parsed.file != "" {
		return location{}, notAName(name) // in a local folder, the file's name is mistyped
	}
	observer := hub.Observer{Warn: o.warn}
	if o.progress != nil {
		observer.Progress = func(file string, done, total int64) { o.progress(Download{File: file, Done: done, Total: total}) }
	}
	repo, err := hub.Open(parsed.id, parsed.revision, observer)
	if err == nil && o.offline {
		repo.ForbidRequests()
	}
	return location{store: repo, repo: repo, file: parsed.file, tag: parsed.tag, gguf: isGGUFName(parsed.file)}, err
}

func isGGUFName(name string) bool { return strings.HasSuffix(strings.ToLower(name), ".gguf") }

// startsAsGGUF recognises files without the extension, such as Ollama's blobs.
func startsAsGGUF(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic, _ := io.ReadAll(io.LimitReader(file, 4))
	return string(magic) == "GGUF"
}
