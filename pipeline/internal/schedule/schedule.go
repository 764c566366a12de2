// Package schedule runs many sequences through one language model, in shared steps.
//
// A request is one or more jobs, which join and leave between steps. Requests share the batch evenly, however many
// jobs they have, and a job that is not ready for its logits sits steps out. A long prompt goes in chunks, so that
// the other jobs keep getting tokens; only a bidirectional span is never cut. A job starts from the cached pages of
// any sequence that began the same way.
// When the caches would pass their budget, those of finished jobs go first; then a job that has stalled, or else
// the youngest, gives up its cache and is later computed again.
//
// If a model has state that cannot rewind, its caches get a snapshot before each chunk of a prompt, before the prompt's
// last token, where two prompts part, and before a draft. A job resumes from the latest that fits, and computes the rest.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/tensor"
)

// ErrBudget ends a job that cannot run even alone.
var ErrBudget = errors.New("the request needs more than the whole cache budget")

// Config holds the limits of a scheduler.
type Config struct {
	KVDType      tensor.DType
	Precision    tensor.Precision // of the model and the Drafter
	MaxBatch     int              // jobs in a step
	QueueLimit   int              // further requests that may wait; negative for no limit
	CacheBudget  int              // bytes in all caches, where a shared page counts for each cache that holds it
	SharesBudget bool             // with the other schedulers on the device that say so, whose budgets must be equal
	Drafter      *Drafter         // or nil
}

// Overflows reports whether that many requests are more than may run and wait together.
func (c Config) Overflows(requests int) bool {
	return c.QueueLimit >= 0 && requests-c.MaxBatch > c.QueueLimit
}

// Stats describe a scheduler as of its latest step.
type Stats struct {
	Running, Waiting, CacheBytes int
}

// Scheduler runs jobs. It has a goroutine only while there are some.
type Scheduler struct {
	model  models.LanguageModel
	vocab  int
	short  int // the model's ShortContext
	device *device.Device
	config Config
	life   *life.Life // its calls are the requests, until their last job has ended
	share  *share

	mu       sync.Mutex
	arrivals []*request
	jobs     int // that have been submitted and have not ended
	stats    Stats
	active   bool
	loop     sync.WaitGroup
	woken    chan struct{} // says that a job may have become able to run

	// The rest belongs to the loop.
	requests []*request  // oldest first
	running  []*sequence // those that have a cache, in the order in which they got it
	finished []*sequence // kept for their caches, least recently used first
	steps    int
	crowded  bool // whether the latest plan left a job waiting for room
	measured bool // whether a step has shown the traits
	traits
	reading
	costs   costs
	padding *nn.Cache // or nil; empty between steps
}

// New returns a scheduler for a model whose weights are on the given device.
func New(model models.LanguageModel, dev *device.Device, config Config) *Scheduler {
	s := &Scheduler{model: model, vocab: model.Info().VocabSize, short: model.Info().ShortContext, device: dev, config: config}
	s.woken = make(chan struct{}, 1)
	s.life = life.New(config.Overflows)
	s.life.Defer(s.stop)
	s.join()
	return s
}

// Submit queues the jobs as one request. There must be at least one, and their prompts must not be empty or change.
// Once ctx is done, they end before the next step.
func (s *Scheduler) Submit(ctx context.Context, jobs ...Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, leave, err := s.life.Admit(ctx)
	if err != nil {
		return err
	}
	const tokensPerJob = 64 // so that a request for many answers counts as large from the start
	r := &request{ctx: ctx, leave: leave, served: len(jobs[0].Prompt) + tokensPerJob*(len(jobs)-1)}
	for _, job := range jobs {
		job.Inputs = cmp.Or(job.Inputs, noInputs)
		job.Unshared = job.Unshared || job.Cache != nil
		seq := &sequence{Job: job, request: r, tokens: job.Prompt, memory: job.Inputs.Memory}
		s.outgrow(seq)
		if !job.ScorePrompt {
			seq.wanted = len(job.Prompt) - max(job.ScoreLast, 1)
		}
		r.jobs = append(r.jobs, seq)
	}
	s.arrivals = append(s.arrivals, r)
	s.jobs += len(jobs)
	s.wake()
	if !s.active {
		s.active = true
		s.loop.Go(s.run)
	}
	return nil
}

// Stats returns the scheduler's load.
func (s *Scheduler) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Running = min(stats.Running, s.jobs)
	stats.Waiting = s.jobs - stats.Running
	return stats
}

// Close waits for the current step, ends every job with life.ErrClosed, and frees the caches.
func (s *Scheduler) Close() { _ = s.life.Close() } // What a state cannot release is left to the collector.

func (s *Scheduler) stop() error {
	defer s.share.leave()
	s.mu.Lock() // A request that has been admitted has then started the loop.
	s.wake()
	s.mu.Unlock()
	s.loop.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.finished) > 0 {
		s.forgetOldest()
	}
	s.stats = Stats{}
	return nil
}
