package nn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// nearMatches returns up to two names that differ from name by a prefix, or else in one of its parts.
func nearMatches(name string, names []string) []string {
	parts := strings.Split(name, ".")
	var prefixed, renamed []string
	for _, other := range names {
		if strings.HasSuffix(other, "."+name) || strings.HasSuffix(name, "."+other) {
			prefixed = append(prefixed, other)
		} else if differences(parts, strings.Split(other, ".")) == 1 {
			renamed = append(renamed, other)
		}
	}
	shared := func(other string) (n int) {
		for n < min(len(name), len(other)) && name[n] == other[n] {
			n++
		}
		return n
	}
	slices.SortStableFunc(renamed, func(a, b string) int { return shared(b) - shared(a) })
	near := slices.Concat(prefixed, renamed)
	return near[:min(len(near), 2)]
}

func differences(a, b []string) (n int) {
	if len(a) != len(b) {
		return len(a) + len(b)
	}
	for i := range a {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}

// problemList is errors.Join on one line, which spells out only the first few.
type problemList []error

func (list problemList) Error() string {
	const shown = 3
	text := strings.ReplaceAll(errors.Join(list[:min(len(list), shown)]...).Error(), "\n", "; ")
	if len(list) > shown {
		text += fmt.Sprintf("; and %d more", len(list)-shown)
	}
	return text
}

func (list problemList) Unwrap() []error { return list }
