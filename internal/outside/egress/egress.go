// Package egress makes the server's HTTP calls to addresses that others choose, and keeps them to public addresses.
package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ErrRefused marks a call that the guard stopped. Trying again cannot help.
var ErrRefused = errors.New("refused")

// Client sends requests. It uses no proxy and keeps no cookies.
type Client struct {
	transport *http.Transport
}

// CheckAllowed reports an entry that is not HOST:PORT.
func CheckAllowed(allowed []string) error {
	for _, entry := range allowed {
		host, port, _ := net.SplitHostPort(entry)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return fmt.Errorf("%q is not HOST:PORT, such as erp.internal:8080", entry)
		}
	}
	return nil
}

// New returns a client that may also call the allowed HOST:PORT pairs. An IP
// address allows that address under any name; a name, whatever it resolves to.
func New(allowed []string) *Client {
	isAllowed := func(address string) bool {
		return slices.ContainsFunc(allowed, func(entry string) bool { return strings.EqualFold(entry, address) })
	}
	// Control sees the address after name resolution, just before connecting,
	// so no DNS answer or redirect can lead around it.
	guarded := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if dialled, err := netip.ParseAddrPort(address); err == nil && IsPublic(dialled.Addr()) || isAllowed(address) {
			return nil
		}
		return ErrRefused
	}}
	return &Client{&http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if isAllowed(address) {
				return new(net.Dialer).DialContext(ctx, network, address)
			}
			conn, err := guarded.DialContext(ctx, network, address)
			if errors.Is(err, ErrRefused) {
				return nil, fmt.Errorf("%w: %s is a loopback, private or link-local address; the operator can allow it with --allow-egress %[2]s", ErrRefused, address)
			}
			return conn, err
		},
		// If a reused connection breaks, net/http sends the request again by itself. A new connection for each request
		// rules that out.
		DisableKeepAlives:      true,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
	}}
}
