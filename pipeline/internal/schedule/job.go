package schedule

import (
	"context"
	"time"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Job is one sequence to compute. Its functions are called on the scheduler's goroutine, and must not block.
type Job struct {
	Prompt []int
	Inputs *Inputs // or nil
	// Next receives the logits after the prompt, and then after each token that it has returned, until it is done.
	// They are valid during the call.
	Next func(logits []float32) (id int, done bool, err error)
	// Branch, if not nil, takes Next's place from the prompt's last token on, for a job with several answers. It receives
	// the logits after each answer, at first only the empty one, and returns the answers that go on, or none once the job
	// is done. Such a job takes one place in a step, and has no Prepare, Draws, Draft or Limit.
	Branch func(logits [][]float32) ([]Branch, error)
	// Prepare, if not nil, is called when the job starts and after each token. It returns nil, or work that must be
	// done before the job can take its next logits. That work runs beside the steps, and must end with its context.
	Prepare func() (work func(context.Context) error)
	// Draws, if not nil, lets a GPU choose the job's tokens, so that the logits stay there. It appends the draw for the
	// next token, and for the one after each token of a draft. Chosen may then be called in place of Next.
	Draws  func(draws []backend.Draw, draft []int) []backend.Draw
	Chosen func(choice *backend.Choice) (done bool, err error)
	// Greedy says that those draws only take the largest logit, which any device can.
	Greedy bool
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
	// Started, if not nil, learns how many tokens of the prompt, or of the source, were found in the caches.
	Started func(cached int)
	// Ended is called once, last, with the reason if the job did not finish.
	Ended func(err error)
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
	long    bool // it is past the model's short context, and its cache was computed so

	memory    *tensor.Tensor // the job's own, or the equal one that its cache was computed from; or nil until encoded
	stops     []int          // the lengths at which it should have snapshots
	frugal    bool           // the budget has no room for its snapshots
	keptBytes int            // of its caches once it has finished, after which they do not change
	guessing
	branching

	preparing chan error // receives the result of Prepare's work; nil if there is none to wait for
	held      *rows      // the logits that are waiting for that work
	heldAt    time.Time
}

// release frees a sequence's caches, unless they were lent to it.
func (seq *sequence) release() {
	if seq.cache != seq.Cache {
		seq.cache.Reset()
	}
	seq.cache = nil
	seq.dropForks()
	seq.dropDraftCache()
}
