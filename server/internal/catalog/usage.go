package catalog

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// Usage is what one request has used, for its line in the log.
type Usage struct {
	Model                     string
	Prompt, Cached, Generated atomic.Int64 // tokens
}

type usageKey struct{}

// WithUsage returns a context in which [Enter] and [Model.CountTokens] fill in the usage.
func WithUsage(ctx context.Context) (context.Context, *Usage) {
	usage := new(Usage)
	return context.WithValue(ctx, usageKey{}, usage), usage
}

func usageOf(ctx context.Context) *Usage {
	if usage, ok := ctx.Value(usageKey{}).(*Usage); ok {
		return usage
	}
	return new(Usage)
}

func (u *Usage) count(kind string, n int) {
	switch kind {
	case "prompt":
		u.Prompt.Add(int64(n))
	case "cached":
		u.Cached.Add(int64(n))
	case "generated":
		u.Generated.Add(int64(n))
	}
}

// LogAttrs returns nothing for a request that has reached no model.
func (u *Usage) LogAttrs() []slog.Attr {
	if u.Model == "" {
		return nil
	}
	return []slog.Attr{
		slog.String("model", u.Model), slog.Int64("prompt_tokens", u.Prompt.Load()),
		slog.Int64("cached_tokens", u.Cached.Load()), slog.Int64("generated_tokens", u.Generated.Load()),
	}
}
