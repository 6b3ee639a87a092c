package egress

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// These addresses are only classified, never dialled.
func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 93.184.216.34 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 " +
			"192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 " +
			"fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00::1 ff02::1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if IsPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("IsPublic(%s) = %t", address, !want)
			}
		}
	}
}

type listener struct {
	url  *url.URL
	hits atomic.Int32
}

func listen(t *testing.T, handler http.HandlerFunc) *listener {
	l := new(listener)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	l.url = &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), Path: "/private-path"}
	return l
}

func answerOK(http.ResponseWriter, *http.Request) {}

func TestLoopbackNeedsToBeAllowed(t *testing.T) {
	target := listen(t, answerOK)
	_, err := New(nil).Do(t.Context(), Request{Method: "GET", URL: target.url})
	if !errors.Is(err, ErrRefused) || target.hits.Load() != 0 {
		t.Fatalf("error %v, %d hits", err, target.hits.Load())
	}
	if text := err.Error(); !strings.Contains(text, "--allow-egress "+target.url.Host) || strings.Contains(text, "private-path") {
		t.Errorf("message: %s", text)
	}
	if resp, err := New([]string{target.url.Host}).Do(t.Context(), Request{Method: "GET", URL: target.url}); err != nil || resp.Status != 200 {
		t.Errorf("allowed: %v, %v", resp, err)
	}
}

func TestRedirectsAreGuarded(t *testing.T) {
	target := listen(t, answerOK)
	first := listen(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target.url.String(), http.StatusTemporaryRedirect)
	})
	both := New([]string{first.url.Host, target.url.Host})
	if _, err := New([]string{first.url.Host}).Do(t.Context(), Request{Method: "GET", URL: first.url}); !errors.Is(err, ErrRefused) {
		t.Errorf("to an address that is not allowed: %v", err)
	}
	if _, err := both.Do(t.Context(), Request{Method: "GET", URL: first.url, Confined: true}); !errors.Is(err, ErrRefused) {
		t.Errorf("confined: %v", err)
	}
	if target.hits.Load() != 0 {
		t.Fatal("a refused redirect was followed")
	}
	if _, err := both.Do(t.Context(), Request{Method: "GET", URL: first.url}); err != nil || target.hits.Load() != 1 {
		t.Errorf("between allowed addresses: %v", err)
	}
}

func TestResponsesAndRedirectsAreBounded(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"large":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, MaxResponseBytes+1)) },
		"circular": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
	} {
		target := listen(t, handler)
		if _, err := New([]string{target.url.Host}).Do(t.Context(), Request{Method: "GET", URL: target.url}); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCheckAllowed(t *testing.T) {
	for entry, valid := range map[string]bool{"erp.internal:80": true, "[::1]:80": true, "erp.internal": false, ":80": false, "http://a:80": false} {
		if err := CheckAllowed([]string{entry}); (err == nil) != valid {
			t.Errorf("%s: %v", entry, err)
		}
	}
}
