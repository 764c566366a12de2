package tokenizer

import "slices"

// A frame lays out a model's input, such as [CLS] A [SEP] B [SEP].
type frame []slot

// A slot holds special tokens, or one of the texts.
type slot struct {
	special []int
	text    int // 1 for the first text, 2 for the second, 0 for special tokens
	typeID  int
}

func bareFrames() (single, pair frame) {
	return frame{{text: 1}}, frame{{text: 1}, {text: 2, typeID: 1}}
}

func bertFrames(start, separator []int) (single, pair frame) {
	single = frame{{special: start}, {text: 1}, {special: separator}}
	return single, slices.Concat(single, frame{{text: 2, typeID: 1}, {special: separator, typeID: 1}})
}

func robertaFrames(start, separator []int) (single, pair frame) {
	single = frame{{special: start}, {text: 1}, {special: separator}}
	return single, slices.Concat(single, frame{{special: separator}, {text: 2}, {special: separator}})
}

func (f frame) withoutSpecialTokens() frame {
	return slices.DeleteFunc(slices.Clone(f), func(s slot) bool { return s.text == 0 })
}

// fill puts the texts' ids into the frame, cut so that the whole is within any maximum length.
func (f frame) fill(texts [2]tokens, settings encodeSettings) Encoding {
	special := 0
	for _, s := range f {
		special += len(s.special)
	}
	first, second := len(texts[0].ids), len(texts[1].ids)
	switch room := max(settings.maxLength-special, 0); {
	case settings.maxLength <= 0:
	case settings.cutOnly == 1:
		first = min(first, max(room-second, 0))
	case settings.cutOnly == 2:
		second = min(second, max(room-first, 0))
	default:
		first, second = share(room, first, second)
	}
	e := Encoding{IDs: make([]int, 0, special+first+second)}
	for i, kept := range [2]int{first, second} {
		dropped := len(texts[i].ids) - kept
		if e.Dropped += dropped; settings.keepEnd {
			texts[i] = texts[i].slice(dropped, dropped+kept)
		}
		texts[i] = texts[i].slice(0, kept)
	}
	if !settings.idsOnly {
		e.SegmentIDs = make([]int, 0, cap(e.IDs))
	}
	for _, s := range f {
		part := [...]tokens{{ids: s.special}, texts[0], texts[1]}[s.text]
		if e.IDs = append(e.IDs, part.ids...); settings.offsets {
			e.Offsets = append(e.Offsets, make([]Offset, len(s.special))...)
		}
		for _, offset := range part.offsets {
			offset.Text = s.text
			e.Offsets = append(makeRoom(e.Offsets, 1), offset)
		}
		for !settings.idsOnly && len(e.SegmentIDs) < len(e.IDs) {
			e.SegmentIDs = append(e.SegmentIDs, s.typeID)
		}
	}
	return e
}

// share divides room between two lengths. The shorter keeps up to half, and the longer gets the rest.
func share(room, a, b int) (int, int) {
	if a > b {
		b, a = share(room, b, a)
		return a, b
	}
	a = min(a, room/2)
	return a, min(b, room-a)
}
