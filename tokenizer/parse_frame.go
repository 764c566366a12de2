package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// frameDef is the "post_processor" section of tokenizer.json.
type frameDef struct {
	Type      string                         `json:"type"`
	Parts     []*frameDef                    `json:"processors"`
	Start     namedID                        `json:"cls"`
	Separator namedID                        `json:"sep"`
	Single    []slotDef                      `json:"single"`
	Pair      []slotDef                      `json:"pair"`
	Special   map[string]struct{ IDs []int } `json:"special_tokens"`
	Trims     bool                           `json:"trim_offsets"`
	AddsSpace bool                           `json:"add_prefix_space"`
}

// A namedID is written [token, id].
type namedID int

func (n *namedID) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{new(string), (*int)(n)})
}

// A slotDef has one of its two fields.
type slotDef struct {
	Sequence, SpecialToken *struct {
		ID     string `json:"id"`
		TypeID int    `json:"type_id"`
	}
}

// apply sets the frames of t, which are bare until then.
func (d *frameDef) apply(t *Tokenizer) (err error) {
	if d != nil && d.Trims {
		t.trims = append(t.trims, trim{d.AddsSpace})
	}
	if d == nil || d.Type == "ByteLevel" { // which only adjusts offsets
		return nil
	}
	if len(t.single) > 1 {
		return unsupportedError{"second post-processor", d.Type}
	}
	switch d.Type {
	case "Sequence":
		for _, part := range d.Parts {
			if err := part.apply(t); err != nil {
				return err
			}
		}
	case "BertProcessing":
		t.single, t.pair = bertFrames([]int{int(d.Start)}, []int{int(d.Separator)})
	case "RobertaProcessing":
		t.single, t.pair = robertaFrames([]int{int(d.Start)}, []int{int(d.Separator)})
	case "TemplateProcessing":
		if t.single, err = d.template(d.Single); err != nil {
			return err
		}
		if t.pair, err = d.template(d.Pair); err != nil {
			return err
		}
	default:
		return unsupportedError{"post-processor", d.Type}
	}
	return t.checkFrames()
}

func (d *frameDef) template(slots []slotDef) (frame, error) {
	var f frame
	for _, s := range slots {
		switch {
		case s.SpecialToken != nil:
			token, ok := d.Special[s.SpecialToken.ID]
			if !ok {
				return nil, fmt.Errorf("the post-processor uses %q and gives no id for it", s.SpecialToken.ID)
			}
			f = append(f, slot{special: token.IDs, typeID: s.SpecialToken.TypeID})
		case s.Sequence != nil && s.Sequence.ID == "A":
			f = append(f, slot{text: 1, typeID: s.Sequence.TypeID})
		case s.Sequence != nil && s.Sequence.ID == "B":
			f = append(f, slot{text: 2, typeID: s.Sequence.TypeID})
		default:
			return nil, errors.New("the post-processor has a part that is neither a text nor a special token")
		}
	}
	return f, nil
}

func (t *Tokenizer) checkFrames() error {
	for _, s := range slices.Concat(t.single, t.pair) {
		for _, id := range s.special {
			if id < 0 || id >= t.Size() {
				return fmt.Errorf("the special token with id %d is not in the vocabulary", id)
			}
		}
	}
	return nil
}
