package openai

import (
	"bytes"
	"encoding/json"

	"github.com/wick/wick/server/internal/api"
)

// oneOrMany is a value or a list of them.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	var one T
	if !api.IsNull(data) && json.Unmarshal(data, &one) == nil {
		*list = []T{one}
		return nil
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// inputs are texts or lists of token ids, given singly or in a list.
type inputs struct {
	texts oneOrMany[string]
	ids   oneOrMany[[]int]
}

func (in *inputs) UnmarshalJSON(data []byte) error {
	if *in = (inputs{}); bytes.ContainsRune(data, '"') || api.IsNull(data) {
		return json.Unmarshal(data, &in.texts)
	}
	return json.Unmarshal(data, &in.ids)
}

func (in *inputs) count() int { return len(in.texts) + len(in.ids) }

// checkCount checks the length of a list.
func checkCount(param string, count, most int) error {
	if count < 1 || count > most {
		return api.BadParam(param, "must have from 1 to %d items, not %d", most, count)
	}
	return nil
}
