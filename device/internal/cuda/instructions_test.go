package cuda_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/testing/cudasim"
)

// These tests check the simulator itself against the PTX manual, above all where no kernel's result would show a
// difference. On a real GPU, they check that reading of the manual.

// registers is a thread's %r0 to %r15, before and after a snippet of PTX.
type registers [16]uint32

// A snippet also has the predicates %p0 to %p3, %h0 and %h1 of 16 bits, %d0 and %d1 of 64, its lane's number in %lane,
// the address of the first thread's registers in %base, and 256 bytes called tile.
const snippetModule = `.version 8.0
.target sm_80
.address_size 64
.func (.param .b32 result) triple(.param .b32 x) {
	.reg .b32 %%v;
	ld.param.u32 %%v, [x];
	mul.lo.u32 %%v, %%v, 3;
	st.param.b32 [result], %%v;
	ret;
}
.visible .entry snippet(.param .align 8 .b8 args[8]) {
	.reg .b32 %%r<16>, %%lane, %%block;
	.reg .pred %%p<4>;
	.reg .b16 %%h<2>;
	.reg .b64 %%d<2>, %%base, %%own;
	.shared .align 16 .b8 tile[256];
	mov.u32 %%lane, %%tid.x;
	mov.u32 %%block, %%ctaid.x;
	mad.lo.u32 %%block, %%block, 32, %%lane;
	ld.param.u64 %%base, [args];
	mad.wide.u32 %%own, %%block, 64, %%base;
	%s
	%s;
	%s
	ret;
}`

// runSnippet runs a block of one warp for each 32 threads, and updates their registers.
func runSnippet(t *testing.T, snippet string, threads []registers) error {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cudasim.Install(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d, err := driver.Load()
	check(err)
	gpu, err := d.Open(0)
	check(err)
	defer gpu.Close()

	var load, store strings.Builder
	for i := range len(registers{}) {
		fmt.Fprintf(&load, "ld.global.u32 %%r%d, [%%own+%d]; ", i, 4*i)
		fmt.Fprintf(&store, "st.global.u32 [%%own+%d], %%r%d; ", 4*i, i)
	}
	module, err := gpu.Load(fmt.Sprintf(snippetModule, &load, snippet, &store))
	if err != nil {
		return err
	}
	kernel, err := gpu.Function(module, "snippet")
	check(err)
	data := raw.Bytes(threads)
	pinned, err := gpu.AllocPinned(len(data))
	check(err)
	p, err := gpu.Alloc(len(data))
	check(err)
	copy(pinned, data)
	check(gpu.Upload(p, pinned))
	check(gpu.Launch(kernel, [3]int{len(threads) / 32, 1, 1}, 32, []uint64{uint64(p)}))
	check(gpu.Download(pinned, p))
	err = gpu.Synchronize()
	copy(data, pinned)
	return err
}

// checkLanes runs a snippet on zeros, and compares each lane's %r0.
func checkLanes(t *testing.T, snippet string, want func(lane uint32) uint32) {
	t.Helper()
	threads := make([]registers, 32)
	if err := runSnippet(t, snippet, threads); err != nil {
		t.Errorf("%s: %v", snippet, err)
		return
	}
	for lane := range uint32(32) {
		if got := threads[lane][0]; got != want(lane) {
			t.Errorf("%s: lane %d has %#x, want %#x", snippet, lane, got, want(lane))
			return
		}
	}
}

func TestSimulatedPTXArithmetic(t *testing.T) {
	const upperHalf, asNumber = "; mov.b64 {_, %r0}, %d0", "; selp.u32 %r0, 1, 0, %p0"
	for snippet, want := range map[string]uint32{
		"shl.b32 %r0, 1, 32":                                  0,
		"shr.s32 %r0, -8, 40":                                 0xffffffff,
		"shr.u32 %r0, -8, 40":                                 0,
		"shf.l.wrap.b32 %r0, 0xf0000000, 1, 36":               0x1f,
		"shf.r.clamp.b32 %r0, 5, 7, 36":                       7,
		"mul.hi.s32 %r0, -2, 3":                               0xffffffff,
		"mul.hi.u64 %d0, -1, -1" + upperHalf:                  0xffffffff,
		"rem.s32 %r0, -7, 2":                                  0xffffffff,
		"bfe.u32 %r0, 0xabcd, 4, 8":                           0xbc,
		"bfe.s32 %r0, 0xabcd, 4, 8":                           0xffffffbc,
		"bfe.s32 %r0, 0x80000000, 28, 8":                      0xfffffff8,
		"bfi.b32 %r0, 0xf12, 0xaaaaaaaa, 4, 8":                0xaaaaa12a,
		"brev.b32 %r0, 6":                                     0x60000000,
		"clz.b32 %r0, 0":                                      32,
		"bfind.u32 %r0, 0x90":                                 7,
		"popc.b64 %r0, -2":                                    63,
		"prmt.b32 %r0, 0x03820100, 0x07060504, 0xa927":        0xff008207,
		"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a":                0x6a,
		"dp4a.u32.s32 %r0, 0xff000002, 0xff000003, 250":       1,
		"dp4a.s32.s32 %r0, 0xff000002, 0xff000003, 250":       257,
		"mov.b16 %h0, 0x8000; cvt.s32.s16 %r0, %h0":           0xffff8000,
		"mov.b64 %d1, 0x180; cvt.s64.s8 %d0, %d1" + upperHalf: 0xffffffff,

		"add.rp.f32 %r0, 0f3F800000, 0f00000001":              0x3f800001,
		"add.rz.f32 %r0, 0f3F800000, 0f80000001":              0x3f7fffff,
		"fma.rm.f32 %r0, 0fBF800001, 0f3F800001, 0f00000000":  0xbf800003,
		"mul.f32 %r0, 0f00800000, 0f3F000000":                 0x00400000,
		"mul.ftz.f32 %r0, 0f00800000, 0f3F000000":             0,
		"sub.f32 %r0, 0f7F800000, 0f7F800000":                 0x7fffffff,
		"max.f32 %r0, 0f7FC00000, 0fBF800000":                 0xbf800000,
		"min.f32 %r0, 0f00000000, 0f80000000":                 0x80000000,
		"setp.ne.f32 %p0, 0f7FC00000, 0f00000000" + asNumber:  0,
		"setp.ltu.f32 %p0, 0f7FC00000, 0f00000000" + asNumber: 1,

		"cvt.rni.s32.f32 %r0, 0f40200000":                          2, // 2.5
		"cvt.rmi.s32.f32 %r0, 0fC0200000":                          0xfffffffd,
		"cvt.rzi.s32.f32 %r0, 0f7F000000":                          0x7fffffff,
		"cvt.rzi.u32.f32 %r0, 0fC0200000":                          0,
		"cvt.rzi.s32.f32 %r0, 0f7FC00000":                          0,
		"cvt.rzi.s64.f32 %d0, 0f7FC00000" + upperHalf:              0x80000000,
		"cvt.rz.f32.u32 %r0, 0xffffffff":                           0x4f7fffff,
		"cvt.sat.f32.f32 %r0, 0f7FC00000":                          0,
		"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000":            0x3f803f82, // ties
		"cvt.rn.f16x2.f32 %r0, 0f477FF000, 0f33800000":             0x7c000001, // 65520 and 2⁻²⁴
		"mov.b32 %r1, 0x3c013c00; fma.rn.f16x2 %r0, %r1, %r1, %r1": 0x40024000,

		"{ .param .b32 x, y; st.param.b32 [x], 7; call.uni (y), triple, (x); ld.param.b32 %r0, [y]; } add.u32 %r0, %r0, 1": 22,
	} {
		checkLanes(t, snippet, func(uint32) uint32 { return want })
	}
}

func TestSimulatedPTXWarps(t *testing.T) {
	const odd = "and.b32 %r1, %lane, 1; setp.ne.u32 %p1, %r1, 0; "
	const storeLane = "mov.u32 %r2, tile; mad.lo.u32 %r3, %lane, 4, %r2; st.shared.u32 [%r3], %lane; bar.warp.sync -1; "
	always := func(x uint32) func(uint32) uint32 { return func(uint32) uint32 { return x } }
	for snippet, want := range map[string]func(lane uint32) uint32{
		"shfl.sync.up.b32 %r0, %lane, 1, 0, -1":        func(i uint32) uint32 { return max(i, 1) - 1 },
		"shfl.sync.down.b32 %r0, %lane, 1, 0x181f, -1": func(i uint32) uint32 { return min(i+1, i|7) },
		"shfl.sync.idx.b32 %r0, %lane, 19, 0x101f, -1": func(i uint32) uint32 { return i&16 + 3 },
		"redux.sync.add.u32 %r0, %lane, -1":            always(496),

		odd + "vote.sync.ballot.b32 %r0, !%p1, -1":                    always(0x55555555),
		odd + "vote.sync.all.pred %p0, %p1, -1; @!%p0 mov.u32 %r0, 9": always(9),
		odd + "@%p1 redux.sync.min.u32 %r0, %lane, 0xaaaaaaaa":        func(i uint32) uint32 { return i % 2 },
		odd + "match.any.sync.b32 %r0, %r1, -1":                       func(i uint32) uint32 { return 0x55555555 << (i % 2) },

		// Each lane loops for a time of its own, and they meet again.
		"again: add.u32 %r1, %r1, 1; add.u32 %r2, %r2, %r1; setp.le.u32 %p0, %r1, %lane; @%p0 bra again; " +
			"shfl.sync.bfly.b32 %r0, %r2, 31, 31, -1": func(i uint32) uint32 { return (32 - i) * (33 - i) / 2 },
		// The odd lanes come to the shuffle from behind it.
		odd + "@%p1 bra late; meet: shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; bra done; " +
			"late: mov.u32 %r2, 5; bra meet; done: add.u32 %r0, %r0, 1": func(i uint32) uint32 { return 6 - i%2*5 },

		storeLane + "atom.shared.add.u32 %r1, [tile], %lane; bar.sync 0; ld.shared.u32 %r0, [tile]": always(496),
		"st.shared.u32 [tile], 7; bar.sync 0; ld.shared.u32 %r0, [tile]":                            always(7), // Writers that agree may race.
		storeLane + "cvta.shared.u64 %d0, tile; ld.u32 %r0, [%d0+12]":                               always(3),
		storeLane + "mad.lo.u32 %r3, %lane, 16, %r2; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r0}, [%r3]": func(i uint32) uint32 {
			first := i%4*8 + i/8 // in the rows 2t and 2t + 1. The odd columns are the words' upper halves.
			return (first | (first+4)<<16) * (1 - i/4%2)
		},
		"bar.sync 0; red.global.max.u32 [%base], %lane; bar.sync 0; ld.global.u32 %r0, [%base]; bar.sync 0": always(31),
		"{ .local .b32 own; st.local.u32 [own], %lane; ld.local.u32 %r0, [own]; } add.u32 %r0, %r0, 1":      func(i uint32) uint32 { return i + 1 },
	} {
		checkLanes(t, snippet, want)
	}
}
