package simd

// vendor returns the first four letters of the processor's maker.
func vendor() uint32

var isAMD = vendor() == 'A'|'u'<<8|'t'<<16|'h'<<24

// FewPrefetches says that a core has few slots for prefetches into its first-level cache, as AMD's have. Weights that
// are read once are then asked for from near by, or into another level. On Intel's processors, prefetching past the
// outer caches stops the hardware's own prefetcher, and is up to three times slower.
var FewPrefetches = isAMD
