package web

import (
	"net/http"
	"strings"
)

// Mux is an http.ServeMux that can list its routes, so that a test of the gate
// can walk all of them.
type Mux struct {
	mux      http.ServeMux
	Patterns []string
}

// Handle registers a handler, as on an http.ServeMux.
func (m *Mux) Handle(pattern string, handler http.Handler) {
	m.Patterns = append(m.Patterns, pattern)
	m.mux.Handle(pattern, handler)
}

// HandleFunc registers a function, as on an http.ServeMux.
func (m *Mux) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	m.Handle(pattern, http.HandlerFunc(handler))
}

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.mux.ServeHTTP(w, r) }

// Methods returns the methods for which the request's path has a route of their own.
func (m *Mux) Methods(r *http.Request) []string {
	var methods []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		probe := *r
		probe.Method = method
		if _, pattern := m.mux.Handler(&probe); strings.HasPrefix(pattern, method+" ") {
			methods = append(methods, method)
		}
	}
	return methods
}
