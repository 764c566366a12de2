package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A GGUF model may be split over files that are numbered like NAME-00001-of-00003.gguf.
var splitName = regexp.MustCompile(`^(.*)-(\d{5})-of-(\d{5})(\.(?i:gguf))$`)

// splitParts returns the names of all the parts of the model that a file belongs to.
func splitParts(file string) []string {
	match := splitName.FindStringSubmatch(file)
	if match == nil {
		return []string{file}
	}
	count, _ := strconv.Atoi(match[3])
	parts := make([]string, max(count, 1))
	for i := range parts {
		parts[i] = fmt.Sprintf("%s-%05d-of-%s%s", match[1], i+1, match[3], match[4])
	}
	return parts
}

// ggufFirstParts returns the first file of each GGUF among names, but for vision projectors.
func ggufFirstParts(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		part := splitName.FindStringSubmatch(name)
		return !isGGUFName(name) || isProjectorName(name) || part != nil && part[2] != "00001"
	})
}

// sidecarName matches the files that go with a model: drafts for speculative decoding, and importance matrices.
var sidecarName = regexp.MustCompile(`(mtp|dflash|eagle3|dspark)-|imatrix`)

// ggufModels returns the first file of each GGUF model among names.
func ggufModels(names []string) []string {
	return slices.DeleteFunc(ggufFirstParts(names), func(name string) bool {
		return sidecarName.MatchString(path.Base(name))
	})
}

// pickGGUF returns the file that llama.cpp takes from a sorted listing: the first model with the tag in its name or,
// without a tag, the first of type Q4_K_M, Q8_0 or any. It returns "" if there is none.
//
// It differs where llama.cpp plainly errs: F16 is BF16 only if nothing is F16, and x-imatrix-Q4_0.gguf is a model.
func pickGGUF(names []string, tag string) string {
	models := ggufModels(names)
	if tag == "" {
		return cmp.Or(pickGGUF(names, "Q4_K_M"), pickGGUF(names, "Q8_0"), firstMatch(models, ""))
	}
	calibrated := slices.DeleteFunc(ggufFirstParts(names), func(name string) bool {
		return sidecarName.MatchString(strings.ReplaceAll(path.Base(name), "imatrix", ""))
	})
	return cmp.Or(firstMatch(models, asWord(tag)), firstMatch(calibrated, asWord(tag)),
		firstMatch(models, regexp.QuoteMeta(tag)+`[-.]`))
}

// pickCached is pickGGUF among a part of the model's files, where a name that merely ends like the tag proves nothing.
func pickCached(names []string, tag string) string {
	file := pickGGUF(names, tag)
	if tag == "" {
		return file
	}
	return firstMatch([]string{file}, asWord(tag))
}

func asWord(tag string) string { return `(^|[-._/])` + regexp.QuoteMeta(tag) + `[-.]` }

func firstMatch(names []string, pattern string) string {
	if i := slices.IndexFunc(names, regexp.MustCompile("(?i)"+pattern).MatchString); i >= 0 {
		return names[i]
	}
	return ""
}

// namedFile returns the weights file that the model's name singles out, if it does.
func (c *Checkpoint) namedFile(ctx context.Context) (string, error) {
	if err := c.resolve(ctx); err != nil {
		return "", err
	}
	return c.file, nil
}

// findTag returns the hub model's GGUF file of the type that its name gives.
func (c *Checkpoint) findTag(ctx context.Context) (string, error) {
	tag := strings.ToValidUTF8(c.tag, "?")
	if tag == "latest" { // Ollama's word for no tag
		tag = ""
	}
	if cached := pickCached(c.repo.Cached(), tag); cached != "" && c.repo.Listed() == nil {
		return cached, nil
	}
	names, err := c.repo.List(ctx)
	if err != nil {
		return "", err
	}
	if file := c.pickReachable(ctx, names, tag); file != "" {
		return file, nil
	}
	if models := ggufModels(names); len(models) > 0 {
		return "", fmt.Errorf("%s: no GGUF file is of type %s; the model has %s", c.name, tag, strings.Join(models, ", "))
	}
	return "", fmt.Errorf("%s: the model has no GGUF files; leave out \":%s\", and quantise it as it loads", c.name, c.tag)
}

// pickReachable is pickGGUF, except that without the hub it settles for a cached file, as llama.cpp does.
func (c *Checkpoint) pickReachable(ctx context.Context, names []string, tag string) string {
	best, cached := pickGGUF(names, tag), pickCached(c.repo.Cached(), tag)
	if cached == "" || best == "" || cached == best {
		return best
	}
	if _, err := c.repo.Peek(ctx, best); !errors.Is(err, ErrOffline) {
		return best
	}
	if c.options.warn != nil {
		c.options.warn(fmt.Errorf("%s stands for %s, which is out of reach; using the cached %s", c.name, best, cached))
	}
	return cached
}
