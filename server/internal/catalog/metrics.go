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
	factory    promauto.Factory
	tokens     *prometheus.CounterVec
	firstToken *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	m := &metrics{factory: promauto.With(registry)}
	m.tokens = m.factory.NewCounterVec(prometheus.CounterOpts{
		Name: "wick_tokens_total", Help: "Tokens of each kind: prompt, cached (part of prompt) or generated.",
	}, []string{"model", "kind"})
	m.firstToken = m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "wick_first_token_seconds", Help: "Time to the first token of an answer, waiting included.",
		Buckets: Seconds,
	}, []string{"model"})
	return m
}

// watch adds the gauges of a model.
func (m *metrics) watch(served *Entry) {
	gauge := func(name, help string, read func() int) {
		opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"model": served.Name}}
		m.factory.NewGaugeFunc(opts, func() float64 { return float64(read()) })
	}
	gauge("wick_requests_in_flight", "Requests that are running or waiting.",
		func() int { return int(served.requests.Load()) })
	if g, ok := served.task.(*pipeline.Generator); ok {
		gauge("wick_answers_running", "Answers in the batch.", func() int { return g.Stats().Running })
		gauge("wick_answers_waiting", "Answers waiting to join the batch.", func() int { return g.Stats().Waiting })
		gauge("wick_cache_bytes", "Bytes of KV cache that count against the budget.",
			func() int { return g.Stats().CacheBytes })
	}
}

// CountTokens counts tokens of a kind: "prompt", "cached" or "generated".
func (m *Model) CountTokens(kind string, n int) {
	m.usage.count(kind, n)
	m.metrics.tokens.WithLabelValues(m.Name, kind).Add(float64(n))
}

// ObserveFirstToken records the time to an answer's first token.
func (m *Model) ObserveFirstToken(wait time.Duration) {
	m.metrics.firstToken.WithLabelValues(m.Name).Observe(wait.Seconds())
}
