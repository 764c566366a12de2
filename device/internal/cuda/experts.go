package cuda

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// Sizes that the kernels fix.
const groupRows, groupBytes = 64, 24

type routeArgs struct {
	weights, ids, logits  driver.Ptr
	experts, k, normalize int
}

// Route implements backend.Mixtures.
func (b *Backend) Route(weights, ids, logits backend.View, normalize bool) {
	defer b.begin("Route").end()
	tokens, experts := logits.Rows()
	_, k := ids.Rows()
	launch(b, kernel{"route", "route"}, grid{tokens, 1, 1}, 32,
		routeArgs{address(weights), address(ids), address(logits), experts, k, flag(normalize)})
}

// A stack is the gates, the ups or the downs of some experts.
type stack struct {
	table   *backend.Buffer // the addresses of each expert's weight and bias
	first   product
	chunked bool // every weight can be read eight elements at a time
}

func (b *Backend) newStack(products []backend.Product) stack {
	s := stack{first: newProduct(products[0], backend.Identity), chunked: true}
	var table []driver.Ptr
	for _, each := range products {
		p := newProduct(each, backend.Identity)
		table, s.chunked = append(table, p.weight, p.bias), s.chunked && p.isChunked(each.Weight.Shape[1])
	}
	s.table = b.grow(8*len(table), nil)
	b.upload(driver.Ptr(s.table.Addr), unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), 8*len(table)))
	return s
}

type stacks struct{ gate, up, down stack }

// stacksOf uploads the tables once, so that a step's work on the host does not grow with the number of experts.
func (b *Backend) stacksOf(e *backend.Experts) *stacks {
	if e.Private == nil {
		e.Private = &stacks{b.newStack(e.Gate), b.newStack(e.Up), b.newStack(e.Down)}
	}
	return e.Private.(*stacks)
}

// choices are the visits of tokens to experts. Their grouping is computed by the first product that needs it.
type choices struct {
	ids, order, groups driver.Ptr
	count, experts     int
}

type gating struct {
	activation          int
	slope, limit, shift float64
}

type indexedArgs struct {
	dst, x               driver.Ptr
	parts                parts
	in, share            int
	choices              choices
	matrices             driver.Ptr
	out, rowBytes, dtype int
	gated                int
	ups                  driver.Ptr
	gating               gating
}

type sumArgs struct {
	dst, terms, weights, ids driver.Ptr
	tokens, k, out           int
	bounds                   boundsArgs
}

// A mixture is one call of MixExperts.
type mixture struct {
	choices
	few bool // so few tokens share an expert that each choice may as well read the weights for itself
}

// isTiled reports whether a product is left to the general kernel, which cannot take a gate and its up together.
func (m *mixture) isTiled(s stack) bool {
	return !s.chunked || !m.few && s.first.dtype == int(dtype.F32)
}

// MixExperts implements backend.Mixtures. Its launches depend on the sizes alone, so a decoding step still repeats.
func (b *Backend) MixExperts(dst, x, weights, ids backend.View, experts *backend.Experts, fast bool) {
	defer b.begin("MixExperts").end()
	s, in := b.stacksOf(experts), b.newInput(x, fast)
	tokens, k := ids.Rows()
	m := mixture{choices: choices{ids: address(ids), count: tokens * k, experts: len(experts.Gate)}}
	m.few = tokens <= gemvRows || m.count <= m.experts

	width, out := s.gate.first.out, s.down.first.out
	hidden := input{x: b.scratch(4 * m.count * width), rows: m.count, in: width, fast: fast}
	gates := indexedArgs{dst: hidden.x, gated: 1, gating: gating{
		int(experts.Activation), float64(experts.Slope), float64(experts.Limit), float64(experts.Shift),
	}}
	if !m.isTiled(s.gate) && !m.isTiled(s.up) && s.gate.first.dtype == s.up.first.dtype {
		gates.ups = driver.Ptr(s.up.table.Addr)
	} else {
		b.multiplyIndexed(&m, in, s.up, indexedArgs{dst: hidden.x})
	}
	b.multiplyIndexed(&m, in, s.gate, gates)

	terms := b.scratch(4 * m.count * out)
	b.multiplyIndexed(&m, &hidden, s.down, indexedArgs{dst: terms})
	launchEach(b, kernel{"route", "sum_choices"}, tokens*out,
		sumArgs{address(dst), terms, address(weights), m.ids, tokens, k, out, b.within(m.experts)})
}

// multiplyIndexed chooses the kernel for one product. args says what becomes of its result.
func (b *Backend) multiplyIndexed(m *mixture, in *input, s stack, args indexedArgs) {
	args.x, args.in, args.share, args.choices = in.x, in.in, m.count/in.rows, m.choices
	args.matrices, args.out, args.rowBytes, args.dtype = driver.Ptr(s.table.Addr), s.first.out, s.first.rowBytes, s.first.dtype
	d := dtype.DType(args.dtype)
	if m.few && s.chunked {
		pairs, name := args.out, "indexed_gemv"
		if in.fast && d.IsQuantized() {
			args.x, name = b.round(in), "indexed_rounded"
		}
		if args.ups == 0 {
			pairs = round.DivUp(pairs, 2)
		}
		launch(b, kernel{"experts", name}, grid{m.count, round.DivUp(pairs, gemvWarps), 1}, 32*gemvWarps, args)
		return
	}

	groups := m.count/groupRows + m.experts
	if m.groups == 0 {
		m.order, m.groups = b.scratch(8*m.count), b.scratch(groupBytes*groups)
		launch(b, kernel{"route", "group_choices"}, grid{m.experts, 1, 1}, mapThreads, m.choices)
	}
	args.choices = m.choices
	if m.isTiled(s) {
		launch(b, kernel{"experts", "indexed_tiled"}, extent{groupRows, args.out, in.in}.grid(groups), tiledThreads, args)
		return
	}
	t := tilingsFor(d, in.fast)[0]
	args.parts = b.inForm(in, t.form)
	launch(b, kernel{"experts_gemm", t.indexed}, grid{groups, round.DivUp(args.out, t.width(args.ups != 0)), 1}, t.threads, args)
}
