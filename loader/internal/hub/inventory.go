package hub

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Holding is all that the cache holds of one repository.
type Holding struct {
	ID        string
	Snapshots []Snapshot
	// Loose are the blobs that no snapshot links to: most often downloads that are unfinished.
	Loose []File

	cache string
}

// A Snapshot is what the cache holds of one commit.
type Snapshot struct {
	Commit string
	Path   string
	Refs   []string // the branches and tags that stand for it
	Files  []File   // sorted by folder and name
	Listed []string // the commit's files, cached or not; or nil if that is not known
}

// A File is an entry of a snapshot, or a blob.
type File struct {
	Name     string
	Contents string // the path at the end of its links, which files with the same contents share; or "" if it is lost
	Size     int64
	Modified time.Time

	blob string // the name of the blob that it links to, if it does
}

// Inventory returns what the cache holds of each model, by name. It takes no lock, so it may see a part of a download.
func Inventory() ([]Holding, error) {
	e, err := readEnvironment()
	if err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(e.cache)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var holdings []Holding
	for _, folder := range folders {
		name, isModel := strings.CutPrefix(folder.Name(), "models--")
		if id := strings.ReplaceAll(name, "--", "/"); isModel && ValidID(id) {
			holdings = append(holdings, survey(e.cache, id))
		}
	}
	return holdings, nil
}

func (h Holding) path(parts ...string) string {
	return filepath.Join(h.cache, folderOf(h.ID), filepath.Join(parts...))
}

// survey reads one repository's folder. What cannot be read is not cached.
func survey(cache, id string) Holding {
	h := Holding{ID: id, cache: cache}
	refs := map[string][]string{}
	for _, ref := range filesUnder(h.path("refs")) {
		text, _ := os.ReadFile(h.path("refs", ref.Name))
		commit := strings.TrimSpace(string(text))
		refs[commit] = append(refs[commit], ref.Name)
	}
	linked := map[string]bool{}
	commits, _ := os.ReadDir(h.path("snapshots"))
	for _, folder := range commits {
		s := Snapshot{Commit: folder.Name(), Path: h.path("snapshots", folder.Name()), Refs: refs[folder.Name()]}
		if !folder.IsDir() {
			continue
		}
		s.Files = filesUnder(s.Path)
		s.Listed = (&Repo{client: &client{environment: environment{cache: cache}}, id: id, commit: s.Commit}).
			cachedListing().names
		for _, file := range s.Files {
			linked[file.blob] = true
		}
		h.Snapshots = append(h.Snapshots, s)
	}
	for _, blob := range filesUnder(h.path("blobs")) {
		if !linked[blob.Name] {
			h.Loose = append(h.Loose, blob)
		}
	}
	return h
}

// filesUnder returns the files and the links in a folder, at any depth.
func filesUnder(root string) (files []File) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		file, path := File{Name: name}, filepath.Join(root, name)
		if target, _ := os.Readlink(path); filepath.Base(filepath.Dir(target)) == "blobs" {
			file.blob = filepath.Base(target)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			file.Contents, _ = filepath.EvalSymlinks(path)
			file.Size, file.Modified = info.Size(), info.ModTime()
		}
		files = append(files, file)
		return nil
	})
	return files
}
