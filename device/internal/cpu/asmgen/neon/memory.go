package neon

import "fmt"

// Mem is an address.
type Mem struct {
	base   R
	offset int
}

// At returns the address that is offset bytes past r.
func (r R) At(offset int) Mem { return Mem{r, offset} }

func (m Mem) String() string { return fmt.Sprintf("%d(%v)", m.offset, m.base) }

// Copy returns a new register with the value of a register, a parameter or an immediate such as "$8".
func Copy(operand any) R {
	r := NewR()
	Emit("MOVD %v, %v", operand, r)
	return r
}

// Rows returns pointers to count rows that are stride bytes apart. The first is base itself.
func Rows(base, stride R, count int) []R {
	rows := []R{base}
	for i := 1; i < count; i++ {
		rows = append(rows, NewR())
		Emit("ADD %v, %v, %v", stride, rows[i-1], rows[i])
	}
	return rows
}

// Advance adds a number of bytes to each pointer.
func Advance(bytes int, pointers ...R) {
	for _, p := range pointers {
		Emit("ADD $%d, %v", bytes, p)
	}
}

var moves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

// Load returns a register with 4, 8 or 16 bytes from memory, and zeros after them.
func Load(from Mem, bytes int) V {
	v := NewV()
	Emit(moves[bytes]+" %v, F%d", from, v)
	return v
}

// Store writes the first 4, 8 or 16 bytes of a register.
func Store(to Mem, bytes int, v V) { Emit(moves[bytes]+" F%d, %v", v, to) }

// A Pair is 32 bytes in two registers: eight floats, as a rule.
type Pair [2]V

// LoadPair reads 32 bytes.
func LoadPair(from Mem) Pair {
	p := Pair{NewV(), NewV()}
	Emit("FLDPQ %v, (F%d, F%d)", from, p[0], p[1])
	return p
}

// StorePair writes 32 bytes.
func StorePair(to Mem, p Pair) { Emit("FSTPQ (F%d, F%d), %v", p[0], p[1], to) }

// LoadF16 reads eight half-precision numbers as floats.
func LoadF16(from Mem) Pair {
	halves := Load(from, 16)
	return Pair{FCVTL.Of(halves), FCVTL2.Of(halves)}
}

// LoadBF16 reads eight bfloat16 numbers as floats.
func LoadBF16(from Mem) Pair {
	halves := Load(from, 16)
	return Pair{SHLL.Of(halves), SHLL2.Of(halves)}
}

// Broadcast returns a register with the word that r points to in every lane.
func Broadcast(r R) V {
	v := NewV()
	Emit("VLD1R (%v), [V%d.S4]", r, v)
	return v
}

// EachByte returns a register with b in every byte.
func EachByte(b int) V {
	v := NewV()
	Emit("VMOVI $%d, V%d.B16", b, v)
	return v
}

// Prefetch asks for a cache line, at any address.
func Prefetch(at Mem) { Emit("PRFM %v, PLDL1KEEP", at) }

// Transpose returns the columns of eight rows of eight words.
func Transpose(rows [8]Pair) (columns [8]Pair) {
	for top := 0; top < 8; top += 4 {
		for side := range 2 {
			a, b, c, d := rows[top][side], rows[top+1][side], rows[top+2][side], rows[top+3][side]
			// Exchange single words, then pairs of them.
			for i, words := range []Op{TRN1, TRN2} {
				upper, lower := words.Of(a, b), words.Of(c, d)
				columns[4*side+i][top/4] = TRN1D.Of(upper, lower)
				columns[4*side+i+2][top/4] = TRN2D.Of(upper, lower)
			}
		}
	}
	return columns
}
