package speech

import (
	"cmp"
	"context"
	"math"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
)

// decoder is the half of a speech model that writes, as a language model.
type decoder struct {
	model models.SpeechModel
	info  models.LanguageInfo
}

func (d decoder) Info() models.LanguageInfo { return d.info }

// Forward takes the model's logits in any shape that has the right size.
func (d decoder) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	outputs := 0
	for _, seq := range step.Sequences() {
		outputs += seq.Tokens - seq.SkipOutputs
	}
	return d.model.Forward(ids, step).Reshape(outputs, d.info.VocabSize)
}

// newScheduler sets no limits of its own: the recognizer's slots bound the windows, and each owns its cache.
func newScheduler(c Config) *schedule.Scheduler {
	config := schedule.Config{KVDType: c.KVDType, MaxBatch: c.Parallel, QueueLimit: -1, CacheBudget: math.MaxInt / 2}
	return schedule.New(decoder{c.Model, c.Model.Info().LanguageInfo}, c.Device, config)
}

// completeAll runs a job over each window's sound, and returns once the scheduler has let go of their caches.
func (r *Recognizer) completeAll(ctx context.Context, windows []*window, jobs []schedule.Job) (err error) {
	ended := make(chan error, len(jobs))
	for i, w := range windows {
		w.cache.Truncate(0) // it keeps the sound's keys and values
		job := &jobs[i]
		job.Inputs, job.Cache, job.Ended = &schedule.Inputs{Memory: w.memory}, w.cache, func(err error) { ended <- err }
	}
	if err := r.scheduler.Submit(ctx, jobs...); err != nil {
		return err
	}
	for range jobs {
		err = cmp.Or(err, <-ended)
	}
	return err
}
