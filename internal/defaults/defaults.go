// Package defaults holds the limits that packages pipeline and server apply, and the command shows, when none is
// given. They are not exported, so that a release can change them.
package defaults

import "time"

// The limits, named as pipeline's options.
const (
	MaxBatch       = 16
	CacheBudget    = 4 << 30
	MaxSchemaDepth = 64
)

// The server's limits, named as the fields of its Config.
const (
	MaxBody       = 4 << 20
	MaxUpload     = 25 << 20
	BodyBudget    = 128 << 20
	ServerQueue   = 64 // what MaxRequests allows beyond MaxBatch
	Timeout       = 10 * time.Minute
	ClientTimeout = time.Minute
	DrainTimeout  = 10 * time.Minute
	KeepAlive     = 5 * time.Minute
)
