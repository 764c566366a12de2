// Package schedule runs many sequences through one language model, in shared steps.
//
// A request is one or more jobs, which join and leave between steps. Requests share the batch evenly, however many
// jobs they have, and a job that is not ready for its logits sits steps out. A long prompt goes in chunks, so that
// the other jobs keep getting tokens. A job starts from the cached pages of any sequence that began the same way.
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
	"runtime/debug"
	"slices"
	"sync"
	"time"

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

// Job is one sequence to compute. Its functions are called on the scheduler's goroutine, and must not block.
type Job struct {
	Prompt []int
	Inputs *Inputs // or nil
	// Next receives the logits after the prompt, and then after each token that it has returned, until it is done.
	// They are valid during the call.
	Next func(logits []float32) (id int, done bool, err error)
	// Prepare, if not nil, is called when the job starts and after each token. It returns nil, or work that must be
	// done before the job can take its next logits. That work runs beside the steps, and must end with its context.
	Prepare func() (work func(context.Context) error)
	// Likeliest, if not nil, may be called in place of Next with the id of the largest logit, which saves copying
	// the logits from the device.
	Likeliest func(id int) (done bool)
	// ScorePrompt gives Next the logits after every token of the prompt. Within the prompt, its id is ignored.
	ScorePrompt bool
	// ScoreLast, if positive, does the same for only that many tokens at the prompt's end.
	ScoreLast int
	// Draft, if not nil, guesses the tokens that follow the given ones. Right guesses save steps; none changes what
	// Next receives.
	Draft func(tokens []int) []int
	// Limit, if positive, lets the Drafter guess where Draft does not. It is the most tokens that the job will have.
	Limit int
	// Unshared keeps later jobs from starting from this one's cache.
	Unshared bool
	// Cache, if not nil, is lent to the job until Ended, and shared with no other. It holds no tokens, but may hold the
	// keys and values of the job's memory, so that jobs in turn over one memory project it once.
	Cache *nn.Cache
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
	costs  costs
	logits []float32 // of the latest step; or, if it is greedy, the likeliest ids and then their logits
	greedy bool
}

// A request is the jobs that were submitted together.
type request struct {
	ctx    context.Context
	leave  func()
	jobs   []*sequence // that have not ended
	served int         // the tokens that it was expected to need when it came, and those computed since
	placed bool        // while the requests are put in order
}

// sequence is the state of a job.
type sequence struct {
	Job
	request *request
	tokens  []int     // the prompt and the answer so far
	wanted  int       // the first position whose logits the job has still to see
	cache   *nn.Cache // of a prefix of the tokens; nil while waiting
	started bool

	memory *tensor.Tensor // the job's own, or the equal one that its cache was computed from
	stops  []int          // the lengths at which it should have snapshots
	frugal bool           // the budget has no room for its snapshots
	guessing

	preparing chan error // receives the result of Prepare's work; nil if there is none to wait for
	held      *rows      // the logits that are waiting for that work
	heldAt    time.Time
}

// New returns a scheduler for a model whose weights are on the given device.
func New(model models.LanguageModel, dev *device.Device, config Config) *Scheduler {
	s := &Scheduler{model: model, vocab: model.Info().VocabSize, device: dev, config: config}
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

func (s *Scheduler) run() {
	debug.SetPanicOnFault(true) // A mapped file may be cut short under us.
	for {
		err := life.Contain(func() error {
			for s.collect() {
				s.work()
			}
			return nil
		})
		if err == nil {
			return
		}
		s.abandon(err)
	}
}

// work runs a step, or waits until there may be one.
func (s *Scheduler) work() {
	s.resume()
	batch := s.plan()
	if s.publish(s.running); len(batch) > 0 {
		s.step(batch)
	} else if s.crowded {
		select {
		case <-s.woken:
		case <-time.After(patience): // A job that has the room may have stalled by then.
		}
	} else {
		<-s.woken
	}
}

// abandon ends the running jobs after a state has panicked between steps. It leaves every cache to the collector.
func (s *Scheduler) abandon(err error) {
	running := s.running
	s.running, s.finished = nil, nil
	for _, seq := range running {
		seq.cache, seq.draftCache = nil, nil
		s.end(seq, err)
	}
}

func (s *Scheduler) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// collect takes in new requests and ends the jobs that nobody wants or that can never fit. It reports whether
// the loop is to go on.
func (s *Scheduler) collect() bool {
	s.mu.Lock()
	s.requests, s.arrivals = append(s.requests, s.arrivals...), nil
	active := s.jobs > 0
	if s.active = active; !active {
		s.logits = nil
	}
	s.mu.Unlock()
	if !active {
		return false // Another loop may be running already.
	}
	for _, r := range slices.Clone(s.requests) {
		err := r.ctx.Err()
		for err != nil && len(r.jobs) > 0 {
			s.keep(r.jobs[0])
			s.end(r.jobs[0], err)
		}
	}
	for _, seq := range slices.Clone(s.running) { // It may have started before the size of a page was known.
		if s.canNeverFit(seq) {
			s.refuse(seq)
		}
	}
	return true
}

func (s *Scheduler) publish(running []*sequence) {
	stats := Stats{Running: min(len(running), s.config.MaxBatch), CacheBytes: s.declare(running)}
	s.mu.Lock()
	s.stats = stats
	s.mu.Unlock()
}

// end removes a job, and frees its cache unless keep has taken it.
func (s *Scheduler) end(seq *sequence, err error) {
	r, others := seq.request, without(slices.Clone(s.running), seq)
	if seq.cache != nil {
		seq.release()
	}
	s.publish(others)
	s.running, r.jobs = others, without(r.jobs, seq) // Only now, so that abandon finds the job if a state panics.
	s.mu.Lock()
	if s.jobs--; len(r.jobs) == 0 {
		s.requests = without(s.requests, r)
		r.leave()
	}
	s.mu.Unlock()
	s.wake()
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(s.life.Err(), err)
	}
	seq.Ended(err)
}

// release frees a sequence's caches, unless they were lent to it.
func (seq *sequence) release() {
	if seq.cache != seq.Cache {
		seq.cache.Reset()
	}
	seq.cache = nil
	seq.dropDraftCache()
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
