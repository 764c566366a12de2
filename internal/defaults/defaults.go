// Package defaults holds the limits that package pipeline applies, and the command shows, when none is given. They
// are not exported, so that a release can change them.
package defaults

// The limits, named as pipeline's options.
const (
	MaxBatch       = 16
	CacheBudget    = 4 << 30
	MaxSchemaDepth = 64
)
