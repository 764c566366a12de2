package loader

import "github.com/wick/wick/loader/internal/hub"

// ErrOffline says that a file is not in the cache, and that the hub cannot be reached or HF_HUB_OFFLINE is set.
var ErrOffline = hub.ErrOffline
