package thought

import (
	"slices"
	"strings"
)

// Efforts are the words for how much a model should think, in order.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Variables returns the names by which chat templates are told to think or not. The effort is one of Efforts, or empty
// to think as much as by default.
func (s *Style) Variables(template, effort string) map[string]any {
	on := effort != "none"
	variables := map[string]any{"enable_thinking": on, "thinking": on}
	if effort != "" {
		variables["reasoning_effort"] = s.nearestLevel(template, effort)
	}
	return variables
}

// nearestLevel keeps to the levels that the template names, if it names several: it may refuse any other.
func (s *Style) nearestLevel(template, effort string) string {
	levels := s.levels
	if levels == nil {
		levels = slices.DeleteFunc(slices.Clone(Efforts), func(level string) bool {
			return !strings.Contains(template, `"`+level+`"`) && !strings.Contains(template, "'"+level+"'")
		})
	}
	if len(levels) < 2 {
		return effort
	}
	distance := func(level string) int {
		if level == "none" && effort != "none" {
			return len(Efforts)
		}
		d := slices.Index(Efforts, level) - slices.Index(Efforts, effort)
		return max(d, -d)
	}
	return slices.MinFunc(levels, func(a, b string) int { return distance(a) - distance(b) })
}
