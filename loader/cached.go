package loader

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/loader/internal/hub"
)

// A CachedModel is one revision of a model in the cache. Each GGUF model of a repository is one of its own.
type CachedModel struct {
	Name       string // as [Open] and [Remove] take it
	Commit     string // empty if there are only unfinished downloads
	Path       string // of its folder, or of its GGUF file
	Bytes      int64  // in its files, of which other revisions may share some
	Unfinished int64  // bytes of the repository that no revision uses; only its first model has them
	Modified   time.Time
	HasWeights bool // false for a model that has only been inspected, or used for its tokenizer
}

// Cached lists the models in the cache by repository, and returns the bytes that they take together. It reads none of
// their files, so it does not know whether they run.
func Cached() (models []CachedModel, bytes int64, err error) {
	holdings, err := hub.Inventory()
	sizes := map[string]int64{}
	for _, h := range holdings {
		var own []CachedModel
		files := slices.Clone(h.Loose)
		for _, s := range h.Snapshots {
			own, files = append(own, modelsIn(h.ID, s)...), append(files, s.Files...)
		}
		slices.SortFunc(own, func(a, b CachedModel) int { return strings.Compare(a.Name, b.Name) })
		if size, modified := measure(h.Loose); size > 0 {
			if own == nil {
				own = []CachedModel{{Name: h.ID, Modified: modified}}
			}
			own[0].Unfinished = size
		}
		for _, file := range files {
			sizes[file.Contents] = file.Size
		}
		models = append(models, own...)
	}
	for _, size := range sizes {
		bytes += size
	}
	return models, bytes, err
}

func modelsIn(id string, s hub.Snapshot) (models []CachedModel) {
	revision := "@" + s.Commit
	if slices.Contains(s.Refs, "main") {
		revision = ""
	} else if len(s.Refs) > 0 {
		revision = "@" + s.Refs[0]
	}
	add := func(name, where string, files []hub.File, hasWeights bool) {
		m := CachedModel{Name: name + revision, Commit: s.Commit, Path: where, HasWeights: hasWeights}
		m.Bytes, m.Modified = measure(files)
		models = append(models, m)
	}
	rest := slices.DeleteFunc(slices.Clone(s.Files), func(file hub.File) bool { return file.Contents == "" })
	names := namesOf(rest)
	for _, first := range ggufFirstParts(names) {
		name := id + "/" + first
		if tag := tagOf(first, names, s.Listed); tag != "" {
			name = id + ":" + tag
		}
		parts := partsOf(first, rest)
		rest = slices.DeleteFunc(rest, func(file hub.File) bool { return slices.Contains(parts, file) })
		add(name, filepath.Join(s.Path, first), parts, len(parts) == len(splitParts(first)))
	}
	hasWeights := slices.ContainsFunc(namesOf(rest), func(name string) bool {
		return path.Ext(name) == ".safetensors" || pickleName.MatchString(name)
	})
	if hasWeights || models == nil && len(rest) > 0 {
		add(id, s.Path, rest, hasWeights)
	}
	return models
}

// tagOf returns the type in a GGUF file's name, if that stands for no other file of those cached or listed.
func tagOf(file string, cached, listed []string) string {
	for _, word := range slices.Backward(strings.FieldsFunc(file, func(r rune) bool { return strings.ContainsRune("-./", r) })) {
		isOnlyOne := ggufType.MatchString(word) && slices.Equal(withTag(cached, word), []string{file})
		if isOnlyOne && pickGGUF(cached, word) == file && cmp.Or(pickGGUF(listed, word), file) == file {
			return strings.ToUpper(word)
		}
	}
	return ""
}

// withTag returns the first file of each GGUF model that has a type in its name.
func withTag(names []string, tag string) []string {
	return slices.DeleteFunc(ggufFirstParts(names), func(name string) bool {
		return pickCached([]string{name}, tag) == ""
	})
}

// partsOf returns those of the files that are the named one, or another part of the same GGUF model.
func partsOf(name string, files []hub.File) []hub.File {
	parts := splitParts(name)
	return slices.DeleteFunc(slices.Clone(files), func(file hub.File) bool { return !slices.Contains(parts, file.Name) })
}

func namesOf(files []hub.File) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	return names
}

func measure(files []hub.File) (size int64, modified time.Time) {
	for _, file := range files {
		if size += file.Size; file.Modified.After(modified) {
			modified = file.Modified
		}
	}
	return size, modified
}

// Remove deletes a hub model from the cache, and returns the bytes that this frees:
//
//	owner/name                 all of it, with its unfinished downloads
//	owner/name:Q4_K_M          its GGUF model of that type
//	owner/name/file.gguf       that file, or every part of that split model
//
// With @revision, the other revisions stay whole. Contents that another revision or model shares stay too. While Wick
// or Python's huggingface_hub downloads a file of the repository, Remove fails and deletes nothing. It never deletes a
// local folder or file.
func Remove(ctx context.Context, name string) (freed int64, err error) {
	n, err := parseHubName(name)
	if err != nil {
		return 0, absent("%s is not a hub name, and only models in the cache can be removed", name)
	}
	isPinned := strings.Contains(name, "@") || pageAddress.MatchString(hubAddress.ReplaceAllString(name, ""))
	return hub.Remove(ctx, n.id, func(h hub.Holding) (chosen []hub.Snapshot, err error) {
		var has []string
		for _, s := range h.Snapshots {
			for _, m := range modelsIn(h.ID, s) {
				has = append(has, m.Name)
			}
			if isPinned && s.Commit != n.revision && !slices.Contains(s.Refs, n.revision) {
				continue
			}
			if s.Files, err = n.choose(s.Files); err != nil {
				return nil, err
			}
			if len(s.Files) > 0 {
				chosen = append(chosen, s)
			}
		}
		if chosen == nil && (isPinned || n.file != "" || n.tag != "") {
			return nil, absent("%s is not in the cache, which has %s", name, cmp.Or(strings.Join(has, ", "), n.id))
		}
		return chosen, nil
	})
}

// choose returns those of a snapshot's files that the name stands for.
func (n hubName) choose(files []hub.File) ([]hub.File, error) {
	if n.file == "" && n.tag == "" {
		return files, nil
	}
	if n.file != "" {
		return partsOf(n.file, files), nil
	}
	switch matches := withTag(namesOf(files), strings.ToValidUTF8(n.tag, "?")); len(matches) {
	case 0:
		return nil, nil
	case 1:
		return partsOf(matches[0], files), nil
	default:
		return nil, fmt.Errorf("%s has several files of type %s; name one, like %[1]s/%[3]s", n.id, n.tag, matches[0])
	}
}
