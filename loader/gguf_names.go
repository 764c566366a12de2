package loader

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/loader/internal/hub"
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

// ggufModels returns the first file of each GGUF model among names. Vision projectors are no models.
func ggufModels(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		part := splitName.FindStringSubmatch(name)
		return !isGGUFName(name) || strings.Contains(strings.ToLower(path.Base(name)), "mmproj") || part != nil && part[2] != "00001"
	})
}

// namedFile returns the weights file that the model's name singles out, if it does.
func (c *Checkpoint) namedFile(ctx context.Context) (string, error) {
	if repo, ok := c.store.(*hub.Repo); ok && c.tag != "" {
		return findTag(ctx, repo, c.name, c.tag)
	}
	return c.file, nil
}

// findTag returns the GGUF file of a hub model whose name ends in a type such as Q4_K_M.
func findTag(ctx context.Context, repo *hub.Repo, name, tag string) (string, error) {
	tagged := regexp.MustCompile(`(?i)(^|[-._/])` + regexp.QuoteMeta(tag) + `(-00001-of-\d{5})?\.gguf$`)
	pick := func(models []string) (best string) {
		for _, model := range models {
			// The shortest name is the plain one: X-Q4_K_M.gguf rather than X-UD-Q4_K_M.gguf.
			if tagged.MatchString(model) && (best == "" || len(model) < len(best)) {
				best = model
			}
		}
		return best
	}
	if file := pick(ggufModels(repo.Cached())); file != "" {
		return file, nil
	}
	names, err := repo.List(ctx)
	if err != nil {
		return "", err
	}
	models := ggufModels(names)
	if file := pick(models); file != "" {
		return file, nil
	}
	if len(models) == 0 {
		return "", fmt.Errorf("%s: the model has no GGUF files; leave out \":%s\", and quantise it as it loads", name, tag)
	}
	return "", fmt.Errorf("%s: no GGUF file is of type %s; the model has %s", name, tag, strings.Join(models, ", "))
}
