package simd

import (
	"slices"
	"testing"
)

func TestTheVariableCapsAtAnyLevel(t *testing.T) {
	all := []Level{Portable, AVX2, AVX512, VNNI, BF16}
	for name, want := range map[string]int{
		"portable": 1, "avx2": 2, "avxvnni": 2, "AVX512": 3, "avx512vnni": 4, "avx512bf16": 5, "": 5, "neon": 5,
	} {
		if got := capped(all, name); !slices.Equal(got, all[:want]) {
			t.Errorf("%q leaves %v, want %v", name, got, all[:want])
		}
	}
	if got := capped(all[:2], "avx512"); !slices.Equal(got, all[:2]) {
		t.Errorf("a cap above the processor leaves %v", got)
	}
}

func TestALevelWithoutKernelsTakesThoseBelow(t *testing.T) {
	sets := Sets[string]{Portable: new("Go"), AVX2: new("AVX2"), VNNI: new("VNNI")}
	for level, want := range map[Level]string{Portable: "Go", AVX2: "AVX2", AVX512: "AVX2", VNNI: "VNNI"} {
		With(level, func() {
			if got := *sets.Active(); got != want {
				t.Errorf("%v runs %s, want %s", level, got, want)
			}
		})
	}
}
