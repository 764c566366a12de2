package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
)

// Tasks returns the tasks for which Wick can open a checkpoint, starting with the one that [Open] would choose:
// "generate", "embed", "rerank", "classify", "tag", "answer", "classify-images", "detect", "transcribe" or "codec". If
// there is none, the error says why.
//
// It checks the settings, the tokenizer and the types of the tensors as each task does, and downloads no weights. So
// weights that do not fit the settings show only when the model is opened.
func Tasks(ctx context.Context, checkpoint *loader.Checkpoint, opts ...Option) (tasks []string, err error) {
	o, err := collectOptions(opts)
	if err != nil {
		return nil, err
	}
	kinds, err := kindsFor(ctx, checkpoint, o)
	if err != nil {
		return nil, err
	}
	if o.device == nil {
		if o.device, err = device.Open("cpu", device.Threads(1)); err != nil {
			return nil, err
		}
		defer o.device.Close()
	}
	opts = append(slices.Clip(opts), Device(o.device), func(o *options) { o.trial = checkpoint })
	var refusal error
	for _, kind := range kinds {
		switch _, err := kind.open(ctx, checkpoint.Name(), opts...); {
		case errors.Is(err, errTrialPassed):
			tasks = append(tasks, kind.name)
		case ctx.Err() != nil, errors.Is(err, fs.ErrPermission), errors.Is(err, loader.ErrOffline) && tasks == nil:
			return nil, err
		default:
			refusal = cmp.Or(refusal, err)
		}
	}
	if tasks == nil {
		return nil, refusal
	}
	if _, err := checkpoint.Describe(ctx); err != nil {
		return nil, err
	}
	return tasks, nil
}

// errTrialPassed ends the opening of a checkpoint that is only on trial, at the point where its weights are needed.
var errTrialPassed = errors.New("the task accepts the model's settings")
