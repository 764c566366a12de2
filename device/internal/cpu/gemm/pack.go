package gemm

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/dtype"
)

// A transposeKernel widens k elements, a multiple of eight, of eight rows into eight columns of a panel.
type transposeKernel func(panel *float32, w *byte, wStride, k int)

// PackRows lays out b, [k, n], as panels.
func PackRows(panels, b Matrix, k, n int) {
	const run = 8 // rows that are read side by side, so that their misses of the cache overlap
	whole := n - n%PanelWidth
	for first := 0; first < k; first += run {
		rows := min(run, k-first)
		for col := 0; col < whole; col += PanelWidth {
			copyColumns(panels.From(col/PanelWidth, first*PanelWidth).Row(0, rows*PanelWidth), b.From(first, col))
		}
	}
	for row := 0; row < k && whole < n; row++ {
		SetRow(panels.From(whole/PanelWidth, 0), row, b.Row(row, n)[whole:])
	}
}

// copyColumns fills some rows of a panel from the first columns of b.
func copyColumns(panel []float32, b Matrix) {
	for at := 0; len(panel) >= PanelWidth; panel, at = panel[PanelWidth:], at+b.Stride {
		piece := [PanelWidth]float32(b.Data[at:]) // Through a variable, the copy is inlined.
		*(*[PanelWidth]float32)(panel) = piece
	}
}

// SetRow spreads one row of a matrix over its panels, and pads the last with zeros.
func SetRow(panels Matrix, row int, values []float32) {
	at := row * PanelWidth
	for ; len(values) >= PanelWidth; values, at = values[PanelWidth:], at+panels.Stride {
		piece := [PanelWidth]float32(values)
		*(*[PanelWidth]float32)(panels.Data[at:]) = piece
	}
	if len(values) > 0 {
		last := panels.Data[at:][:PanelWidth]
		clear(last[copy(last, values):])
	}
}

// PackTransposed lays out the transpose of w, [n, k], as panels.
func PackTransposed(panels Matrix, w Packed, n, k int) {
	_ = w.Data[(n-1)*w.Stride+w.DType.Bytes(k)-1]
	if n%PanelWidth != 0 {
		clear(panels.Row(n/PanelWidth, k*PanelWidth))
	}
	transpose := sets.Active().transposes[w.DType]
	for row := 0; row < n; row += 8 {
		panel := panels.Row(row/PanelWidth, k*PanelWidth)[row%PanelWidth:]
		done := 0
		if transpose != nil && row+8 <= n {
			done = k &^ 7
			transpose(&panel[0], &w.Data[row*w.Stride], w.Stride, done)
		}
		if done < k {
			transposeGo(panel[done*PanelWidth:], w.From(row, done), min(8, n-row), k-done)
		}
	}
}

func transposeGo(panel []float32, w Packed, rows, k int) {
	var buffer [64]float32
	for lo := 0; lo < k; lo += len(buffer) {
		for row := range rows {
			for i, v := range widen(buffer[:min(len(buffer), k-lo)], w.DType, &w.From(row, lo).Data[0]) {
				panel[(lo+i)*PanelWidth+row] = v
			}
		}
	}
}

// widen returns len(buffer) elements from src as floats, in the buffer unless they are floats already.
// Pairs stay as they are.
func widen(buffer []float32, d dtype.DType, src *byte) []float32 {
	switch d {
	case dtype.F16:
		vec.WidenF16(buffer, unsafe.Slice((*uint16)(unsafe.Pointer(src)), len(buffer)))
	case dtype.BF16:
		vec.WidenBF16(buffer, unsafe.Slice((*uint16)(unsafe.Pointer(src)), len(buffer)))
	case dtype.I8:
		for i, v := range unsafe.Slice(src, len(buffer)) {
			buffer[i] = float32(int8(v))
		}
	default:
		return unsafe.Slice((*float32)(unsafe.Pointer(src)), len(buffer))
	}
	return buffer
}
