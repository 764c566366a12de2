package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wick/wick/pipeline"
)

// metrics are labelled only with routes and with the models that are served, so clients cannot multiply them.
type metrics struct {
	registry   *prometheus.Registry
	requests   *prometheus.CounterVec
	duration   *prometheus.HistogramVec
	tokens     *prometheus.CounterVec
	firstToken *prometheus.HistogramVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.005, 2, 18)
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &metrics{
		registry:   registry,
		requests:   counter("wick_requests_total", "Finished requests.", "route", "status"),
		duration:   seconds("wick_request_duration_seconds", "Time from a request to the end of its response.", "route"),
		tokens:     counter("wick_tokens_total", "Tokens of each kind: prompt, cached (part of prompt) or generated.", "model", "kind"),
		firstToken: seconds("wick_first_token_seconds", "Time to the first token of an answer, waiting included.", "model"),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// watch adds the gauges of a model.
func (m *metrics) watch(served *model) {
	gauge := func(name, help string, read func() int) {
		opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"model": served.Name}}
		promauto.With(m.registry).NewGaugeFunc(opts, func() float64 { return float64(read()) })
	}
	gauge("wick_requests_in_flight", "Requests that are running or waiting.", func() int { return int(served.requests.Load()) })
	if g, ok := served.Task.(*pipeline.Generator); ok {
		gauge("wick_answers_running", "Answers in the batch.", func() int { return g.Stats().Running })
		gauge("wick_answers_waiting", "Answers waiting to join the batch.", func() int { return g.Stats().Waiting })
		gauge("wick_cache_bytes", "Bytes of KV cache that count against the budget.", func() int { return g.Stats().CacheBytes })
	}
}

func (m *metrics) countTokens(served *model, kind string, n int) {
	m.tokens.WithLabelValues(served.Name, kind).Add(float64(n))
}
