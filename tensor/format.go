package tensor

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// NumPy's defaults for printing.
const (
	elideAbove = 1000 // elements
	edgeItems  = 3    // shown at each end of a dimension that is elided
	lineWidth  = 75
)

// String lays out the elements as NumPy prints them, floats to four decimals. A tensor of more than 1000 elements
// shows only its corners, followed by its type and shape.
func (t *Tensor) String() (text string) {
	if err := Try(func() { text = t.format() }); err != nil {
		return "<" + err.Error() + ">"
	}
	return text
}

func (t *Tensor) format() string {
	t.checkLive("String")
	summary := fmt.Sprintf("(%v, shape %v)", t.DType(), t.view.Shape)
	switch {
	case t.Len() == 0:
		return "[] " + summary
	case t.DType().IsQuantized():
		return summary
	}
	p := printer{shape: t.view.Shape, elide: t.Len() > elideAbove}
	shown := t
	for axis := t.Rank() - 1; axis >= 0; axis-- {
		if p.elides(axis) { // Two windows, one at each end.
			stride := t.view.Strides[axis]
			shown = shown.stepped(axis, 0, edgeItems, 1).withAxis(axis, 2, (t.view.Shape[axis]-edgeItems)*stride)
		}
	}
	if shown.Len() > 10*elideAbove { // Many short dimensions have many corners.
		return summary
	}
	p.cells = shown.cells()
	for _, cell := range p.cells {
		p.width = max(p.width, len(cell))
	}
	p.write(0)
	if p.elide {
		return p.String() + " " + summary
	}
	return p.String()
}

func (t *Tensor) cells() []string {
	switch d := t.DType(); {
	case d == Bool:
		return mapSlice(ToSlice[bool](t), strconv.FormatBool)
	case d == U64:
		return mapSlice(ToSlice[uint64](t), func(n uint64) string { return strconv.FormatUint(n, 10) })
	case d.IsInteger():
		return mapSlice(ToSlice[int](t), strconv.Itoa)
	}
	values := ToSlice[float64](t)
	finite := slices.DeleteFunc(mapSlice(values, math.Abs), func(v float64) bool { return !(v <= math.MaxFloat64) })
	verb := "%.4f"
	switch {
	case slices.ContainsFunc(finite, func(v float64) bool { return v >= 1e8 || 0 < v && v < 1e-4 }):
		verb = "%.4e"
	case !slices.ContainsFunc(finite, func(v float64) bool { return v != math.Trunc(v) }):
		verb = "%.0f."
	}
	return mapSlice(values, func(v float64) string {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+"))
		}
		return fmt.Sprintf(verb, v)
	})
}

func mapSlice[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, element := range from {
		to[i] = f(element)
	}
	return to
}

type printer struct {
	strings.Builder
	shape []int
	elide bool
	cells []string // those that are still to be written
	width int
}

func (p *printer) elides(axis int) bool { return p.elide && p.shape[axis] > 2*edgeItems }

// write writes the next block of the dimensions from axis on.
func (p *printer) write(axis int) {
	if axis == len(p.shape) {
		fmt.Fprintf(p, "%*s", p.width, p.cells[0])
		p.cells = p.cells[1:]
		return
	}
	count := p.shape[axis]
	if p.elides(axis) {
		count = 2*edgeItems + 1
	}
	inner, indent := len(p.shape)-1-axis, strings.Repeat(" ", axis+1)
	perLine := max(1, (lineWidth-2*axis-1)/(p.width+1))
	p.WriteByte('[')
	for i := range count {
		switch {
		case i == 0:
		case inner > 0 || i%perLine == 0 && !p.elides(axis):
			p.WriteString(strings.Repeat("\n", max(inner, 1)) + indent)
		default:
			p.WriteByte(' ')
		}
		if p.elides(axis) && i == edgeItems {
			p.WriteString("...")
		} else {
			p.write(axis + 1)
		}
	}
	p.WriteByte(']')
}
