package api

import (
	"bytes"
	"encoding/json"
)

// MaxInputs is the most texts that one request may embed, rerank or classify. It is OpenAI's limit.
const MaxInputs = 2048

// OneOrMany is a value or a list of them.
type OneOrMany[T any] []T

// UnmarshalJSON reads either.
func (list *OneOrMany[T]) UnmarshalJSON(data []byte) error {
	var one T
	if !IsNull(data) && json.Unmarshal(data, &one) == nil {
		*list = []T{one}
		return nil
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// Texts are the parameter "input": one text or a list of them, which is counted before it is decoded.
type Texts []string

// UnmarshalJSON reads at most MaxInputs.
func (t *Texts) UnmarshalJSON(data []byte) error {
	if err := CheckLength("input", data); err != nil {
		return err
	}
	return (*OneOrMany[string])(t).UnmarshalJSON(data)
}

// CheckCount checks the length of a list.
func CheckCount(param string, count, most int) error {
	if count < 1 || count > most {
		return BadParam(param, "must have from 1 to %d items, not %d", most, count)
	}
	return nil
}

// CheckLength refuses a JSON list of more than MaxInputs items, without reading the rest.
func CheckLength(param string, data []byte) error {
	items := json.NewDecoder(bytes.NewReader(data))
	if start, _ := items.Token(); start != json.Delim('[') {
		return nil
	}
	var item json.RawMessage
	for count := 0; items.More() && items.Decode(&item) == nil; count++ {
		if count == MaxInputs {
			return BadParam(param, "must have from 1 to %d items, and has more", MaxInputs)
		}
	}
	return nil
}
