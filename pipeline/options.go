package pipeline

import (
	"reflect"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/defaults"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
)

// An Option changes how a model is opened. A task ignores those that do not concern it.
type Option func(*options)

type options struct {
	device       *device.Device
	threads      int
	loader       []loader.Option
	trial        *loader.Checkpoint // the open checkpoint that Tasks asks about, or nil
	architecture architecture[any]  // the user's own, or nil
	builds       reflect.Type       // the type of its models
	projector    string
	chatTemplate string
	defaults     []GenerateOption
	maxLength    int
	pooling      []string
	draft        *Generator
	precision    *tensor.Precision // or nil for the default
	schedule.Config
}

func collectOptions(opts []Option) (options, error) {
	o := options{Config: schedule.Config{
		KVDType: tensor.F16, MaxBatch: defaults.MaxBatch, QueueLimit: -1, CacheBudget: defaults.CacheBudget,
		SharesBudget: true,
	}}
	for _, opt := range opts {
		opt(&o)
	}
	switch {
	case !backend.IsPageType(o.KVDType):
		return o, invalid("the KV cache stores f16, f32 or q8_0, not %v", o.KVDType)
	case o.generationPrecision() > tensor.Fast:
		return o, invalid("the precision is tensor.Exact or tensor.Fast, not %d", *o.precision)
	case o.MaxBatch < 1:
		return o, invalid("the batch size must be at least 1, not %d", o.MaxBatch)
	case o.CacheBudget < 1:
		return o, invalid("the cache budget must be positive, not %d", o.CacheBudget)
	}
	return o, nil
}

// Device runs the model on dev, which stays yours to close. Without it, the model gets a device of its own: a GPU
// if there is a usable one, and otherwise the CPU.
func Device(dev *device.Device) Option { return func(o *options) { o.device = dev } }

// Threads sets the number of CPU threads, as [device.Threads] does, unless [Device] is given.
func Threads(n int) Option { return func(o *options) { o.threads = n } }

// KVDType sets the type of the KV cache: tensor.F16, the default; tensor.F32, for twice the memory and exact results;
// or tensor.Q8_0, for about half the memory and faster decoding of long texts.
func KVDType(d tensor.DType) Option { return func(o *options) { o.KVDType = d } }

// Precision sets the precision at which a [Generator] runs its model. The default is tensor.Fast, unless the KV cache
// is tensor.F32.
func Precision(p tensor.Precision) Option { return func(o *options) { o.precision = &p } }

func (o *options) generationPrecision() tensor.Precision {
	switch {
	case o.precision != nil:
		return *o.precision
	case o.KVDType == tensor.F32:
		return tensor.Exact
	}
	return tensor.Fast
}

// Progress has report called as the model's files download.
func Progress(report func(loader.Download)) Option { return loading(loader.Progress(report)) }

// Quantize quantises the weights as they load, with a mix of types that [loader.Quantize] takes, such as "q8_0".
func Quantize(mix string) Option { return loading(loader.Quantize(mix)) }

// LoRA merges a low-rank adapter, a folder or a hub name, into the weights as they load.
func LoRA(adapter string) Option { return loading(loader.LoRA(adapter)) }

// Offline opens a hub model from the cache alone, as [loader.Offline] does.
func Offline() Option { return loading(loader.Offline()) }

func loading(opt loader.Option) Option {
	return func(o *options) { o.loader = append(o.loader, opt) }
}

// ChatTemplate replaces the model's chat template with the given Jinja source, unless that is empty.
func ChatTemplate(source string) Option { return func(o *options) { o.chatTemplate = source } }

// Defaults sets options for every request to a [Generator]. They override the model's own defaults, and a request
// overrides them.
func Defaults(opts ...GenerateOption) Option {
	return func(o *options) { o.defaults = append(o.defaults, opts...) }
}

// MaxBatch sets how many requests a [Generator] or a [Transcriber] computes at once, by default 16. Further ones wait
// their turn. An [Embedder], [Reranker] or [Classifier] counts it only towards the [QueueLimit].
func MaxBatch(n int) Option { return func(o *options) { o.MaxBatch = n } }

// QueueLimit sets how many requests may wait beyond [MaxBatch]; further ones fail with [ErrBusy]. The default,
// which any negative n selects, is no limit.
func QueueLimit(n int) Option { return func(o *options) { o.QueueLimit = n } }

// CacheBudget bounds the bytes in all the KV caches of a [Generator], which takes that memory only as it is needed.
// Requests that do not fit together take turns, and one that does not fit alone fails with [ErrCacheBudget].
// Without it, the models on one [Device] share a budget of 4 GiB, but each may always run one request that fits alone.
func CacheBudget(bytes int) Option {
	return func(o *options) { o.CacheBudget, o.SharesBudget = bytes, false }
}
