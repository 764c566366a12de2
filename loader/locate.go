package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/wick/wick/loader/internal/hub"
)

// A store holds a model's files under slash-separated names: it is a folder or a *hub.Repo.
type store interface {
	// Path returns where a file lies on disk. The error matches fs.ErrNotExist if there is none.
	Path(ctx context.Context, name string) (string, error)
	// Has reports whether a file is known to exist, without downloading it.
	Has(ctx context.Context, name string) bool
}

type folder string

func (f folder) Has(ctx context.Context, name string) bool {
	_, err := f.Path(ctx, name)
	return err == nil
}

func (f folder) Path(_ context.Context, name string) (string, error) {
	path := filepath.Join(string(f), filepath.FromSlash(name))
	if !filepath.IsLocal(filepath.FromSlash(name)) {
		return "", fmt.Errorf("%s: %q is not the name of a file inside the model", f, name)
	}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", absent("%s has no %s", f, name)
	}
	return path, err
}

// absentError says in its own words that a file does not exist.
type absentError string

func absent(format string, args ...any) error { return absentError(fmt.Sprintf(format, args...)) }

func (e absentError) Error() string      { return string(e) }
func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

// A location is what a model's name stands for.
type location struct {
	store store
	file  string // the one weights file that was named, if any
	tag   string // the GGUF type that was named, such as Q4_K_M, if any
	gguf  bool
}

func locate(name string, progress func(Download)) (location, error) {
	info, err := os.Stat(name)
	switch {
	case name == "":
		return location{}, errors.New("no model is named; give a hub name, a folder or a file")
	case errors.Is(err, fs.ErrPermission):
		return location{}, err
	case err != nil:
		return locateOnHub(name, progress)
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
	switch models := ggufModels(names); len(models) {
	case 0:
		return location{store: folder(dir)}, nil
	case 1:
		return location{store: folder(dir), file: models[0], gguf: true}, nil
	default:
		return location{}, fmt.Errorf("%s holds several GGUF models; name one of %s", dir, strings.Join(models, ", "))
	}
}

// locateOnHub parses owner/name[/file][:tag][@revision].
func locateOnHub(name string, progress func(Download)) (location, error) {
	rest := strings.TrimPrefix(name, "https://")
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "huggingface.co/"), "hf.co/")
	rest, revision, pinned := strings.Cut(rest, "@")
	rest, tag, _ := strings.Cut(rest, ":")
	if !pinned {
		revision = "main"
	} else if before, after, ok := strings.Cut(revision, ":"); ok {
		revision, tag = before, after
	}
	id, file := strings.TrimSuffix(rest, "/"), ""
	if parts := strings.SplitN(id, "/", 3); len(parts) == 3 {
		id, file = parts[0]+"/"+parts[1], parts[2]
	}
	isWeights := func(name string) bool { return isGGUFName(name) || strings.HasSuffix(name, ".safetensors") }
	wellFormed := hub.ValidID(id) && !isWeights(id) && !strings.ContainsAny(tag, `/\`)
	if file != "" {
		_, err := os.Stat(id) // in a local folder, the file's name is mistyped
		wellFormed = wellFormed && isWeights(file) && tag == "" && err != nil
	}
	if !wellFormed {
		return location{}, absent("%s is no file or folder, nor a hub name like owner/name, owner/name:Q4_K_M or owner/name/file.gguf", name)
	}
	repo, err := hub.Open(id, revision, func(file string, done, total int64) {
		if progress != nil {
			progress(Download{File: file, Done: done, Total: total})
		}
	})
	return location{store: repo, file: file, tag: tag, gguf: tag != "" || isGGUFName(file)}, err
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
