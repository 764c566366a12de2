package lora

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/wick/wick/loader/internal/array"
)

// tokenIndices returns the rows of a module that were trained. The setting is a list, or one for each module.
func (c *config) tokenIndices(module string) (indices []int) {
	var byModule map[string][]int
	if json.Unmarshal(c.Tokens, &byModule) != nil {
		_ = json.Unmarshal(c.Tokens, &indices) // Anything else leaves too few for the rows.
	}
	for end, list := range byModule {
		if endsIn(module, end) {
			return list
		}
	}
	return indices
}

// replaceTokens puts trained rows into an embedding or a head.
func (m merger) replaceTokens(module string, trained array.Array, c *config) error {
	target, indices := m.names[canonical(module+".weight")], c.tokenIndices(module)
	table := m.weights[target]
	if !table.IsMatrix() || !slices.Equal(trained.Shape, []int{len(indices), table.Shape[1]}) {
		return fmt.Errorf("the trainable_token_indices of %s do not fit its rows, %v, or the model's weight, %v",
			module, trained.Shape, table.Shape)
	}
	if slices.Min(indices) < 0 || slices.Max(indices) >= table.Shape[0] {
		return fmt.Errorf("the trainable_token_indices lie outside the model's %d tokens; "+
			"name the base model that was saved with the added ones", table.Shape[0])
	}
	values, err := trained.Floats()
	width := table.Shape[1]
	m.weights[target] = table.Edit(mergedType(table), func(first int, rows []float32) {
		for i, index := range indices {
			if start := (index - first) * width; start >= 0 && start < len(rows) {
				copy(rows[start:start+width], values[i*width:])
			}
		}
	})
	return err
}
