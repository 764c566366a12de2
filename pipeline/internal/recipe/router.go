package recipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// A router sends texts through one of several lists of modules, by their task.
type router struct {
	routes   map[string][]*module
	mappings map[string]string // from a task and a modality, as Python prints the pair, to a route
	fallback string
}

func readRouter(s settings, readRoute func([]entry) ([]*module, error)) (*router, error) {
	var config struct {
		Types      map[string]string `json:"types"` // by folder
		Structure  json.RawMessage   `json:"structure"`
		Parameters struct {
			Default     string            `json:"default_route"`
			AllowNoTask *bool             `json:"allow_empty_key"`
			Mappings    map[string]string `json:"route_mappings"`
		} `json:"parameters"`
	}
	err := s.read("router_config.json", &config)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.read("config.json", &config)
	}
	if err != nil {
		return nil, err
	}
	var structure map[string][]string
	if json.Unmarshal(config.Structure, &structure) != nil || len(structure) == 0 {
		return nil, s.blame(errors.New("the structure must list the modules of each route"))
	}
	r := &router{routes: map[string][]*module{}}
	r.mappings, r.fallback = config.Parameters.Mappings, config.Parameters.Default
	if allow := config.Parameters.AllowNoTask; r.fallback == "" && (allow == nil || *allow) {
		r.fallback = firstKey(config.Structure)
	}
	for _, name := range slices.Sorted(maps.Keys(structure)) {
		var entries []entry
		for _, folder := range structure[name] {
			entries = append(entries, entry{Path: path.Join(s.folder, folder), Type: config.Types[folder]})
		}
		if r.routes[name], err = readRoute(entries); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// firstKey takes a JSON object that is not empty.
func firstKey(object []byte) string {
	tokens := json.NewDecoder(bytes.NewReader(object))
	_, _ = tokens.Token()
	key, _ := tokens.Token()
	return fmt.Sprint(key)
}

// choose returns the route for a task, which may be empty.
func (r *router) choose(task string) ([]*module, error) {
	printed, last := "'"+task+"'", ""
	if task == "" {
		printed, last = "None", r.fallback
	}
	for _, name := range []string{
		r.mappings["("+printed+", 'text')"], r.mappings["("+printed+", None)"],
		r.mappings["(None, 'text')"], r.mappings["(None, None)"], task, "text", last,
	} {
		if route, ok := r.routes[name]; ok && name != "" {
			return route, nil
		}
	}
	known := strings.Join(slices.Sorted(maps.Keys(r.routes)), ", ")
	if task == "" {
		return nil, fmt.Errorf("the model needs a task; its routes are %s", known)
	}
	return nil, fmt.Errorf("the model has no route for the task %.40q; its routes are %s", task, known)
}

// flatten replaces each router by the modules of its route for a task.
func flatten(modules []*module, task string) (flat []*module, err error) {
	for _, m := range modules {
		route := []*module{m}
		if m.router != nil {
			if route, err = m.router.choose(task); err == nil {
				route, err = flatten(route, task)
			}
		}
		if err != nil {
			return nil, err
		}
		flat = append(flat, route...)
	}
	return flat, nil
}
