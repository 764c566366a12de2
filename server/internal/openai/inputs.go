package openai

import (
	"bytes"
	"encoding/json"

	"github.com/wick/wick/server/internal/api"
)

// inputs are texts or lists of token ids, given singly or in a list.
type inputs struct {
	texts api.OneOrMany[string]
	ids   api.OneOrMany[[]int]
}

func (in *inputs) UnmarshalJSON(data []byte) error {
	if *in = (inputs{}); bytes.ContainsRune(data, '"') || api.IsNull(data) {
		return json.Unmarshal(data, &in.texts)
	}
	return json.Unmarshal(data, &in.ids)
}

func (in *inputs) count() int { return len(in.texts) + len(in.ids) }
