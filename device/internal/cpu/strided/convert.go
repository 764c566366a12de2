package strided

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/portable"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

type stored interface {
	uint8 | uint16 | uint32 | int8 | int16 | int32 | portable.Number
}

// stage lets a kernel see runs as slices of W, the type that they are computed in.
type stage[W portable.Number] struct {
	wide   dtype.DType // names W
	buffer []W
	halves []uint16
}

func newStage[W portable.Number](wide dtype.DType, s *pool.Scratch) stage[W] {
	return stage[W]{wide, scratch[W](s, block), scratch[uint16](s, block)}
}

func (s *stage[W]) isDirect(r *run) bool { return r.dtype == s.wide && r.stride == 1 }

// slot returns where a kernel should put n results for r: in r itself, or else in the buffer for flush to move.
func (s *stage[W]) slot(r *run, n int) []W {
	if s.isDirect(r) {
		return raw.As[W](r.memory)[r.offset:][:n]
	}
	return s.buffer[:n]
}

func (s *stage[W]) flush(r *run, results []W) {
	if !s.isDirect(r) {
		s.store(r, results)
	}
}

// read returns n elements of r, which last until the stage is next used.
func (s *stage[W]) read(r *run, n int) []W {
	values := s.slot(r, n)
	if !s.isDirect(r) {
		s.load(values, r)
	}
	return values
}

// load widens elements of r into dst.
func (s *stage[W]) load(dst []W, r *run) {
	if r.stride == 0 && len(dst) > 1 {
		s.load(dst[:1], r)
		fill(dst, dst[0])
		return
	}
	switch r.dtype {
	case dtype.Bool, dtype.U8:
		gather[uint8](dst, r)
	case dtype.U16:
		gather[uint16](dst, r)
	case dtype.U32:
		gather[uint32](dst, r)
	case dtype.I8:
		gather[int8](dst, r)
	case dtype.I16:
		gather[int16](dst, r)
	case dtype.I32:
		gather[int32](dst, r)
	case dtype.F16:
		vec.WidenF16(any(dst).([]float32), s.readHalves(r, len(dst)))
	case dtype.BF16:
		vec.WidenBF16(any(dst).([]float32), s.readHalves(r, len(dst)))
	default:
		gather[W](dst, r)
	}
}

func (s *stage[W]) readHalves(r *run, n int) []uint16 {
	if r.stride == 1 {
		return raw.As[uint16](r.memory)[r.offset:][:n]
	}
	gather[uint16](s.halves[:n], r)
	return s.halves[:n]
}

// store converts src to r's type, whatever that is.
func (s *stage[W]) store(r *run, src []W) {
	switch {
	case r.dtype == dtype.Bool:
		dst := raw.As[bool](r.memory)
		for i, x := range src {
			dst[r.offset+i*r.stride] = x != 0
		}
	case r.dtype == dtype.F16:
		s.storeHalves(r, src, vec.NarrowF16)
	case r.dtype == dtype.BF16:
		s.storeHalves(r, src, vec.NarrowBF16)
	case r.dtype == dtype.F32:
		scatter[float32](r, src)
	case r.dtype == dtype.F64:
		scatter[float64](r, src)
	case s.wide.IsFloat():
		var whole [64]int64
		for rest := *r; len(src) > 0; rest.offset += len(whole) * r.stride {
			n := min(len(src), len(whole))
			for i, x := range src[:n] {
				whole[i] = truncate(float64(x), r.dtype)
			}
			storeIntegers(&rest, whole[:n])
			src = src[n:]
		}
	default:
		storeIntegers(r, src)
	}
}

func (s *stage[W]) storeHalves(r *run, src []W, narrow func(dst []uint16, src []float32)) {
	floats, ok := any(src).([]float32)
	if !ok {
		floats = make([]float32, len(src))
		for i, x := range src {
			floats[i] = float32(x)
		}
	}
	if r.stride == 1 {
		narrow(raw.As[uint16](r.memory)[r.offset:][:len(src)], floats)
		return
	}
	narrow(s.halves[:len(src)], floats)
	scatter[uint16](r, s.halves[:len(src)])
}

// storeIntegers keeps the low bits, which are the same for signed and unsigned types.
func storeIntegers[W stored](r *run, src []W) {
	switch r.dtype.Bytes(1) {
	case 1:
		scatter[uint8](r, src)
	case 2:
		scatter[uint16](r, src)
	case 4:
		scatter[uint32](r, src)
	default:
		scatter[uint64](r, src)
	}
}

// truncate converts to the bits of a 64-bit integer. Go leaves the cases out of range to the processor.
func truncate(x float64, to dtype.DType) int64 {
	switch {
	case math.Abs(x) < 1<<63:
		return int64(x)
	case x < 0:
		return math.MinInt64
	case math.IsNaN(x):
		return 0
	case to != dtype.U64:
		return math.MaxInt64
	case x < 1<<64:
		return int64(uint64(x))
	}
	return -1
}

func gather[From, To stored](dst []To, r *run) {
	src, at, stride := raw.As[From](r.memory), r.offset, r.stride
	for i := range dst {
		dst[i] = To(src[at])
		at += stride
	}
}

func scatter[To, From stored](r *run, src []From) {
	dst, at, stride := raw.As[To](r.memory), r.offset, r.stride
	for _, x := range src {
		dst[at] = To(x)
		at += stride
	}
}

func fill[T any](dst []T, x T) {
	if floats, ok := any(dst).([]float32); ok {
		vec.Fill(floats, any(x).(float32))
		return
	}
	seed := dst[:min(len(dst), 16)]
	for i := range seed {
		seed[i] = x
	}
	for n := len(seed); n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}
