package simd

// vendor returns the first four letters of the processor's maker.
func vendor() uint32

var isAMD = vendor() == 'A'|'u'<<8|'t'<<16|'h'<<24

// BypassCaches says whether weights that are read once are best prefetched past the outer caches, as on AMD's
// processors. On Intel's that stops the hardware's own prefetcher, and is up to three times slower.
var BypassCaches = isAMD
