package catalog

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/wick/wick/pipeline"
)

// Seconds are the buckets of every histogram of durations.
var Seconds = prometheus.ExponentialBuckets(0.005, 2, 18)

// metrics are labelled only with the models that are served, so clients cannot multiply them.
type metrics struct {
	catalog    *Catalog
	tokens     *prometheus.CounterVec
	loads      *prometheus.CounterVec
	firstToken *prometheus.HistogramVec
}

func newMetrics(c *Catalog, registry prometheus.Registerer) *metrics {
	m, factory := &metrics{catalog: c}, promauto.With(registry)
	m.tokens = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "wick_tokens_total", Help: "Tokens of each kind: prompt, cached (part of prompt) or generated.",
	}, []string{"model", "kind"})
	m.loads = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "wick_model_loads_total", Help: "Times that a model has been loaded.",
	}, []string{"model"})
	m.firstToken = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "wick_first_token_seconds", Help: "Time to the first token of an answer, waiting included.",
		Buckets: Seconds,
	}, []string{"model"})
	registry.MustRegister(m)
	return m
}

func gauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"model"}, nil)
}

var (
	inFlight   = gauge("wick_requests_in_flight", "Requests that are running or waiting.")
	running    = gauge("wick_answers_running", "Answers in the batch.")
	waiting    = gauge("wick_answers_waiting", "Answers waiting to join the batch.")
	cacheBytes = gauge("wick_cache_bytes", "Bytes of KV cache that count against the budget.")
	modelBytes = gauge("wick_model_bytes", "Bytes that a model counts for in the memory budget.")
)

// Describe and Collect report the gauges, whose models come and go.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	c := m.catalog
	for _, e := range c.entries() {
		c.mu.Lock()
		values := map[*prometheus.Desc]int{inFlight: e.requests, modelBytes: 0}
		for _, s := range c.resident {
			if s.entry == e {
				values[modelBytes] += int(s.memory)
			}
		}
		c.mu.Unlock()
		task, _ := c.loadedTask(e)
		if g, ok := task.(*pipeline.Generator); ok {
			stats := g.Stats()
			values[running], values[waiting], values[cacheBytes] = stats.Running, stats.Waiting, stats.CacheBytes
		}
		for desc, value := range values {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), e.Name)
		}
	}
}

// CountTokens counts tokens of a kind: "prompt", "cached" or "generated".
func (m *Model) CountTokens(kind string, n int) {
	m.usage.count(kind, n)
	m.catalog.metrics.tokens.WithLabelValues(m.Name, kind).Add(float64(n))
}

// ObserveFirstToken records the time to an answer's first token.
func (m *Model) ObserveFirstToken(wait time.Duration) {
	m.catalog.metrics.firstToken.WithLabelValues(m.Name).Observe(wait.Seconds())
}
