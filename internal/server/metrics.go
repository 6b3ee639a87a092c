package server

import (
	"net/http"
	"net/http/pprof"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/postgres"
)

// metrics are labelled only by names that the code fixes, so that no caller can add a series.
type metrics struct {
	registry        *prometheus.Registry
	requests, tools *prometheus.HistogramVec
}

func newMetrics(db store.Store) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9)}, labels)
	}
	if database, ok := db.(*postgres.Store); ok {
		count := func(name, help string, read func(postgres.Stats) float64) {
			add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return read(database.Stats()) })
		}
		count("draftgate_database_round_trips_total", "Round trips to PostgreSQL.", func(s postgres.Stats) float64 { return float64(s.RoundTrips) })
		count("draftgate_database_retries_total", "Transactions run again after a conflict.", func(s postgres.Stats) float64 { return float64(s.Retries) })
		count("draftgate_database_wait_seconds_total", "Time spent in round trips.", func(s postgres.Stats) float64 { return s.Waited.Seconds() })
	}
	return &metrics{
		registry: registry,
		requests: seconds("draftgate_http_request_seconds", "HTTP requests, by route and status.", "route", "status"),
		tools:    seconds("draftgate_tool_call_seconds", "MCP tool calls, by tool and by the code of a refusal.", "tool", "code"),
	}
}

func (m *metrics) observeTool(name string, code problem.Code, took time.Duration) {
	m.tools.WithLabelValues(name, string(code)).Observe(took.Seconds())
}

func (m *metrics) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, recorder := time.Now(), &statusRecorder{w, http.StatusOK}
		next.ServeHTTP(recorder, r)
		m.requests.WithLabelValues(r.Pattern, strconv.Itoa(recorder.status)).Observe(time.Since(start).Seconds())
	})
}

// handler serves the metrics and Go's profiles.
func (m *metrics) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return mux
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
