// Package schedule runs many sequences through one language model, in shared steps.
//
// Jobs join and leave between steps. A long prompt goes in chunks, so that the other jobs keep getting tokens. A
// job starts from the cached pages of any sequence that began the same way. When the caches would pass their
// budget, those of finished jobs go first; then the youngest job gives up its cache and is later computed again.
package schedule

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// The ways in which the scheduler itself refuses or ends a job.
var (
	ErrBusy   = errors.New("too many requests are waiting; try again shortly")
	ErrClosed = errors.New("the model has been closed")
	ErrBudget = errors.New("the request needs more than the whole cache budget")
)

// Config holds the limits of a scheduler.
type Config struct {
	KVDType     tensor.DType
	MaxBatch    int // jobs that run at once
	QueueLimit  int // further jobs that may wait; negative for no limit
	CacheBudget int // bytes in all caches, where a shared page counts for each cache that holds it
}

// Overflows reports whether that many jobs are more than may run and wait together.
func (c Config) Overflows(jobs int) bool { return c.QueueLimit >= 0 && jobs-c.MaxBatch > c.QueueLimit }

// Job is one sequence to compute. Its functions are called on the scheduler's goroutine, and must not block.
type Job struct {
	Prompt []int
	// Next receives the logits after the prompt, and then after each token that it has returned, until it is done.
	// They are valid during the call.
	Next func(logits []float32) (id int, done bool, err error)
	// Likeliest, if not nil, may be called in place of Next with the id of the largest logit, which saves copying
	// the logits from the device.
	Likeliest func(id int) (done bool)
	// ScorePrompt gives Next the logits after every token of the prompt. Within the prompt, its id is ignored.
	ScorePrompt bool
	// Draft, if not nil, guesses the tokens that follow the given ones. Right guesses save steps; none changes what
	// Next receives.
	Draft func(tokens []int) []int
	// Unshared keeps later jobs from starting from this one's cache.
	Unshared bool
	// Started, if not nil, learns how many tokens of the prompt were found in the caches.
	Started func(cached int)
	// Ended is called once, last, with the reason if the job did not finish.
	Ended func(err error)
}

// Stats describe a scheduler as of its latest step.
type Stats struct {
	Running, Waiting, CacheBytes int
}

// Scheduler runs jobs. It has a goroutine only while there are some.
type Scheduler struct {
	model  models.LanguageModel
	vocab  int
	device *device.Device
	config Config

	mu       sync.Mutex
	arrivals []*sequence
	jobs     int // submitted and not yet ended
	stats    Stats
	active   bool
	closed   bool
	loop     sync.WaitGroup

	// The rest belongs to the loop.
	running   []*sequence // oldest first
	waiting   []*sequence
	finished  []*sequence // kept for their caches, least recently used first
	pageBytes int         // of a page in every layer
	tooLong   int         // the fewest tokens that are sure not to fit in the budget
	measured  bool        // whether a step has shown those two
	logits    []float32   // of the latest step; or, if it is greedy, the likeliest ids and then their logits
	greedy    bool
}

// sequence is the state of a job.
type sequence struct {
	Job
	ctx    context.Context
	tokens []int     // the prompt and the answer so far
	wanted int       // the first position whose logits the job has still to see
	cache  *nn.Cache // of a prefix of the tokens; nil while waiting
}

// New returns a scheduler for a model whose weights are on the given device.
func New(model models.LanguageModel, dev *device.Device, config Config) *Scheduler {
	return &Scheduler{model: model, vocab: model.Info().VocabSize, device: dev, config: config}
}

// Submit queues all of the jobs or none. Their prompts must not be empty. Once ctx is done, they end before the
// next step.
func (s *Scheduler) Submit(ctx context.Context, jobs ...Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if s.config.Overflows(s.jobs + len(jobs)) {
		return ErrBusy
	}
	for _, job := range jobs {
		seq := &sequence{Job: job, ctx: ctx, tokens: slices.Clone(job.Prompt)}
		if !job.ScorePrompt {
			seq.wanted = len(job.Prompt) - 1
		}
		s.arrivals = append(s.arrivals, seq)
	}
	s.jobs += len(jobs)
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

// Close waits for the current step, ends every job with ErrClosed, and frees the caches.
func (s *Scheduler) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.loop.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.finished) > 0 {
		s.forgetOldest()
	}
	s.stats = Stats{}
}

func (s *Scheduler) run() {
	debug.SetPanicOnFault(true) // A mapped file may be cut short under us.
	for s.collect() {
		if batch := s.plan(); len(batch) > 0 {
			s.publish()
			s.step(batch)
		}
	}
}

// collect takes in new jobs and ends those that nobody wants or that can never fit. It reports whether the loop is
// to go on.
func (s *Scheduler) collect() bool {
	s.mu.Lock()
	s.waiting, s.arrivals = append(s.waiting, s.arrivals...), nil
	active, closed := s.jobs > 0, s.closed
	if s.active = active; !active {
		s.logits = nil
	}
	s.mu.Unlock()
	if !active {
		return false // Another loop may be running already.
	}
	for _, seq := range slices.Concat(s.running, s.waiting) {
		if closed {
			s.end(seq, ErrClosed)
		} else if err := seq.ctx.Err(); err != nil {
			s.keep(seq)
			s.end(seq, err)
		} else if s.measured && len(seq.Prompt) >= s.tooLong {
			s.refuse(seq)
		}
	}
	return true
}

func (s *Scheduler) publish() {
	stats := Stats{Running: len(s.running), CacheBytes: s.cacheBytes()}
	s.mu.Lock()
	s.stats = stats
	s.mu.Unlock()
}

// end removes a job, and frees its cache unless keep has taken it.
func (s *Scheduler) end(seq *sequence, err error) {
	s.running, s.waiting = without(s.running, seq), without(s.waiting, seq)
	if seq.cache != nil {
		seq.cache.Reset()
	}
	s.publish()
	s.mu.Lock()
	s.jobs--
	s.mu.Unlock()
	seq.Ended(err)
}

func without(list []*sequence, seq *sequence) []*sequence {
	return slices.DeleteFunc(list, func(other *sequence) bool { return other == seq })
}
