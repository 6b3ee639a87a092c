// Package egress makes HTTP calls on behalf of flows, to public addresses only.
package egress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// MaxResponseBytes bounds a response's body, after decompression.
	MaxResponseBytes = 1 << 20
	maxRedirects     = 5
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
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}}
}

// Request is one call.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Confined refuses a redirect to another scheme, host or port.
	Confined bool
}

// Response is the answer to a call, whatever its status.
type Response struct {
	Status int
	Body   []byte
}

// Do sends the request within ctx's deadline. Its errors never quote the path or query.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, withoutURL(err)
	}
	if r.Header != nil {
		req.Header = r.Header
	}
	client := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer")
		switch {
		case len(via) > maxRedirects:
			return fmt.Errorf("%w: more than %d redirects", ErrRefused, maxRedirects)
		case r.Confined && (next.URL.Scheme != r.URL.Scheme || !strings.EqualFold(next.URL.Host, r.URL.Host)):
			return fmt.Errorf("%w: the request carries a secret, and was redirected to another host", ErrRefused)
		}
		return nil
	}}
	resp, err := client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxResponseBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > MaxResponseBytes {
		return nil, fmt.Errorf("%w: the response is larger than the limit of 1 MiB", ErrRefused)
	}
	return &Response{resp.StatusCode, body}, nil
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
