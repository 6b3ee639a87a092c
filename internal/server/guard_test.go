package server

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestOnlyTrustedProxiesNameTheClient(t *testing.T) {
	trusted := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:9", "203.0.113.7", "203.0.113.7:9"},
		{"192.0.2.1:9", "198.51.100.1, 203.0.113.7, 192.0.2.2", "203.0.113.7:9"},
		{"192.0.2.1:9", "nonsense", "192.0.2.1:9"},
		{"203.0.113.7:9", "198.51.100.1", "203.0.113.7:9"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}
		if got := clientAddress(r, trusted); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestPanicTextStaysInTheLog(t *testing.T) {
	w := httptest.NewRecorder()
	panics := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("private detail") })
	guard(Config{PublicURL: "http://example.com"}, panics).ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	if body := w.Body.String(); w.Code != http.StatusInternalServerError || strings.Contains(body, "private") || !strings.Contains(body, `"internal"`) {
		t.Errorf("got %d %s", w.Code, body)
	}
}
