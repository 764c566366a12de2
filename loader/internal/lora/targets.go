package lora

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// targets are the settings that choose the modules to adapt. PEFT passes over the saved matrices of any others.
type targets struct {
	Included   oneOrList[string] `json:"target_modules"`
	Excluded   oneOrList[string] `json:"exclude_modules"`
	Layers     oneOrList[int]    `json:"layers_to_transform"`
	LayerLists oneOrList[string] `json:"layers_pattern"`
}

// oneOrList is a setting that Python takes in either form.
type oneOrList[T any] struct {
	items  []T
	isList bool
}

func (l *oneOrList[T]) UnmarshalJSON(data []byte) error {
	if l.isList = data[0] == '[' || data[0] == 'n'; !l.isList {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, &l.items)
}

func (t targets) has(module string) (bool, error) {
	if excluded, err := selects(t.Excluded, module); excluded || err != nil {
		return false, err
	}
	if len(t.Included.items) == 0 || strings.EqualFold(t.Included.items[0], "all-linear") { // as the model decides
		return true, nil
	}
	included, err := selects(t.Included, module)
	if !included || len(t.Layers.items) == 0 || !t.Included.isList || slices.Contains(t.Included.items, module) {
		return included, err
	}
	lists := `.*?\.[^.]*`
	if names := strings.Join(t.LayerLists.items, "|"); names != "" {
		lists = `(?:|.*?\.)(?:` + names + `)`
	}
	match, err := find(`^`+lists+`\.(?<layer>\d+)\.`, module)
	if match == nil {
		return false, err
	}
	layer, err := strconv.Atoi(match.GroupByName("layer").String())
	return slices.Contains(t.Layers.items, layer), err
}

// selects takes a list of the ends of names, or one regular expression for a whole name.
func selects(choice oneOrList[string], module string) (bool, error) {
	if choice.isList || len(choice.items) == 0 {
		return slices.ContainsFunc(choice.items, func(end string) bool { return endsIn(module, end) }), nil
	}
	match, err := find(`^(?:`+choice.items[0]+`)$`, module)
	return match != nil, err
}

func endsIn(module, end string) bool { return strings.HasSuffix("."+module, "."+end) }

// find matches one of Python's regular expressions, which may look ahead.
func find(pattern, module string) (*regexp2.Match, error) {
	compiled, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, fmt.Errorf("%.200q is not a regular expression: %w", pattern, err)
	}
	compiled.MatchTimeout = time.Second
	return compiled.FindStringMatch(module)
}
