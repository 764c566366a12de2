package server

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/wick/wick/server/internal/catalog"
)

// metrics are labelled only with routes and statuses, so clients cannot multiply them.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.requests = promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{
		Name: "wick_requests_total", Help: "Finished requests.",
	}, []string{"route", "status"})
	m.duration = promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "wick_request_duration_seconds", Help: "Time from a request to the end of its response.",
		Buckets: catalog.Seconds,
	}, []string{"route"})
	return m
}

func (m *metrics) observe(route string, status int, elapsed time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.duration.WithLabelValues(route).Observe(elapsed.Seconds())
}
