package nn

import "slices"

// A slot holds one layer's state.
type slot struct {
	layer  any
	state  State
	length int // the tokens that the layer has been given
}

// slots lists a cache's layers in the order in which they first ran. They run in that order in every step, so the next
// is found without a search.
type slots struct {
	list []slot
	next int
}

// find returns a layer's slot, which lasts until one is added or removed, or nil.
func (s *slots) find(layer any) *slot {
	i := s.next
	if i >= len(s.list) || s.list[i].layer != layer {
		if i = slices.IndexFunc(s.list, func(each slot) bool { return each.layer == layer }); i < 0 {
			return nil
		}
	}
	s.next = i + 1
	return &s.list[i]
}

func slotOf[S State](c *Cache, layer any, create func() S) *slot {
	if s := c.slots.find(layer); s != nil {
		return s
	}
	state := create()
	c.slots.list = append(c.slots.list, slot{layer: layer, state: state})
	return &c.slots.list[len(c.slots.list)-1]
}
