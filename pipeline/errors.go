package pipeline

import (
	"github.com/wick/wick/pipeline/internal/input"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/pipeline/internal/schedule"
)

// The kinds of error that a caller may want to tell apart, with errors.Is.
var (
	// ErrInvalidInput is the kind of every error that lies in the caller's input or options.
	ErrInvalidInput = input.ErrInvalid
	// ErrTooLong says that the input does not fit in the model's context. It is also an ErrInvalidInput.
	ErrTooLong = input.ErrTooLong
	// ErrNoChatTemplate says that a model cannot chat. It is also an ErrInvalidInput.
	ErrNoChatTemplate = invalid("the model has no chat template")
	// ErrCacheBudget says that one request alone outgrew the [CacheBudget].
	ErrCacheBudget = schedule.ErrBudget
	// ErrBusy says that the [QueueLimit] has been reached.
	ErrBusy = life.ErrBusy
	// ErrClosed says that Close has been called.
	ErrClosed = life.ErrClosed
)

// invalid is fmt.Errorf for an error of the kind ErrInvalidInput.
func invalid(format string, args ...any) error { return input.Errorf(format, args...) }
