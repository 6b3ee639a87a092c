package egress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// MaxResponseBytes bounds a response's body.
	MaxResponseBytes = 1 << 20
	maxRedirects     = 5
)

// Request is one call.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Confined refuses a redirect to another scheme, host or port.
	Confined bool
	// Direct follows no redirect, and returns it as the answer.
	Direct bool
}

// onlyReads reports whether the request changes nothing, so that it can go wherever it is sent.
func (r *Request) onlyReads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Response is the last answer to a call, whatever its status.
type Response struct {
	// Status is 0 if no answer came.
	Status int
	Header http.Header
	Body   []byte
	// URL is where the last request went.
	URL *url.URL
	// Taken is set once a service has accepted a request that changes something, and Referred
	// once it has pointed to the result of one. Either way it must not be sent again.
	Taken, Referred bool
}

// Do sends the request within ctx's deadline, and follows redirects. With an
// error, the response says how far it came. Errors never quote the path or query.
func (c *Client) Do(ctx context.Context, r Request) (Response, error) {
	referred := false
	for redirects := 0; ; redirects++ {
		response, err := c.send(ctx, r)
		succeeded := response.Status/100 == 2
		referred = referred || !r.onlyReads() && leadsToResult(r.URL, response)
		response.Taken, response.Referred = !r.onlyReads() && succeeded, referred
		switch {
		case referred && succeeded && response.isPage():
			return response, fmt.Errorf("%w: the service pointed to a web page, which may ask to sign in; check the url and the credentials", ErrRefused)
		case !isRedirect(response) || r.Direct:
			return response, err
		case redirects == maxRedirects:
			return response, fmt.Errorf("%w: more than %d redirects", ErrRefused, maxRedirects)
		}
		if r, err = r.redirected(response); err != nil {
			return response, err
		}
	}
}

// isPage reports whether the answer is meant for a browser. It says nothing of what became of a request.
func (r Response) isPage() bool {
	return strings.Contains(strings.ToLower(cmp.Or(r.Header.Get("Content-Type"), http.DetectContentType(r.Body))), "html")
}

func (c *Client) send(ctx context.Context, r Request) (response Response, err error) {
	response.URL = r.URL
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		return response, fmt.Errorf("%w: the address is malformed", ErrRefused)
	}
	if r.Header != nil {
		req.Header = r.Header.Clone()
	}
	req.Header.Set("Accept-Encoding", "gzip")
	if user := r.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return response, err
	}
	defer func() { _ = resp.Body.Close() }()
	if response.Status, response.Header = resp.StatusCode, resp.Header; isRedirect(response) {
		return response, nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxResponseBytes+1))
	if len(body) > MaxResponseBytes {
		err = fmt.Errorf("%w: the response is larger than the limit of 1 MiB", ErrRefused)
	}
	if err == nil {
		response.Body = body
	}
	return response, err
}

func isRedirect(r Response) bool {
	switch r.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return r.Header.Get("Location") != ""
	}
	return false
}

// leadsToResult reports whether a redirect says that the request was carried out. That is
// what 303 means, unless it only respells the address. Google Apps Script says it with 302.
func leadsToResult(from *url.URL, r Response) bool {
	to, err := from.Parse(r.Header.Get("Location"))
	return err == nil && isRedirect(r) && (r.Status == http.StatusSeeOther && !isRespelling(from, to) ||
		r.Status == http.StatusFound && from.Host == "script.google.com" && to.Host == "script.googleusercontent.com")
}

// isRespelling reports whether to is the same resource under another scheme or host, or with another final slash.
func isRespelling(from, to *url.URL) bool {
	return strings.TrimSuffix(from.Path, "/") == strings.TrimSuffix(to.Path, "/") && from.RawQuery == to.RawQuery &&
		(from.Path != to.Path || !isSameOrigin(from, to))
}

func isSameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// redirected returns the request that follows a redirect. One that changes
// something keeps its method and body, unless it has been carried out.
func (r Request) redirected(response Response) (Request, error) {
	to, err := r.URL.Parse(response.Header.Get("Location"))
	switch {
	case err != nil || to.Hostname() == "" || to.Scheme != "http" && to.Scheme != "https":
		return r, fmt.Errorf("%w: it was redirected to something that is no http address", ErrRefused)
	case r.Confined && !isSameOrigin(r.URL, to):
		return r, fmt.Errorf("%w: the request carries a secret, and was redirected to another host", ErrRefused)
	}
	r.Header = r.Header.Clone()
	switch {
	case r.onlyReads():
	case response.Referred:
		r.Method, r.Body = http.MethodGet, nil
		r.Header.Del("Content-Type")
	case response.Status == http.StatusSeeOther, response.Status == http.StatusFound && !isRespelling(r.URL, to):
		return r, fmt.Errorf("%w: the service answered %d with an address that may be its result, a new place or a sign-in page, "+
			"so the data may not have arrived; check the url and the credentials", ErrRefused, response.Status)
	case r.URL.Scheme == "https" && to.Scheme == "http":
		return r, fmt.Errorf("%w: it was redirected from https to http, where its data would travel in the clear", ErrRefused)
	}
	if !strings.EqualFold(r.URL.Hostname(), to.Hostname()) {
		r.Header.Del("Authorization")
		r.Header.Del("Cookie")
	}
	r.URL = to
	return r, nil
}

// RetryAfter is how long the service asks to be left alone, in seconds or until a
// date. A date is measured by the service's own clock if it gives that, else from now.
func (r Response) RetryAfter(now time.Time) time.Duration {
	asked := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(asked)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		now = sent
	}
	return max(until.Sub(now), 0)
}
