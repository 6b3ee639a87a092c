package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/postgres"
)

// guard applies what holds for every request: a known Host, the client's true
// address, and no panic text in an answer.
func guard(cfg Config, next http.Handler) http.Handler {
	public, _ := url.Parse(cfg.PublicURL) // resolve has checked it
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			switch cause := recover(); cause {
			case nil:
			case http.ErrAbortHandler:
				panic(cause)
			default:
				web.WriteError(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		// Load balancers probe health by address.
		if r.Host != public.Host && r.URL.Path != healthPath && !isOwnHost(r.Host, public.Hostname()) {
			web.WriteError(w, r, problem.Refuse(problem.Forbidden, "", "this server does not answer for the host %s; reach it at its public URL, or set --public-url", problem.Quote(r.Host)))
			return
		}
		if len(cfg.TrustedProxy) > 0 {
			r.RemoteAddr = clientAddress(r, cfg.TrustedProxy)
		}
		ctx := store.WithCaller(r.Context(), callerOf(r))
		if cfg.Storage.DatabaseURL != "" {
			ctx = postgres.WithArrival(ctx)
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// isOwnHost refuses names that another site could point at this server (DNS rebinding).
func isOwnHost(host, publicName string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return strings.EqualFold(name, publicName) || strings.EqualFold(name, "localhost") || err == nil && addr.IsLoopback()
}

// clientAddress walks X-Forwarded-For back from the peer, for as long as the
// one who wrote each entry is a trusted proxy.
func clientAddress(r *http.Request, trusted []netip.Prefix) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	client := peer.Addr().Unmap()
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(hops) {
		before, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(trusted, func(network netip.Prefix) bool { return network.Contains(client) }) {
			break
		}
		client = before.Unmap()
	}
	return netip.AddrPortFrom(client, peer.Port()).String()
}
