// Package outbound makes one attempt at a flow's HTTP call. It puts the secrets in
// just before, and takes their echoes out of all that comes back.
package outbound

import (
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/outside/egress"
	"github.com/draftgate/draftgate/internal/outside/webhook"
)

// Request is a queued call. It holds no secret: a placeholder stands for each
// until the call is made. Mark is random, so no record's text can pass for one.
type Request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitzero"`
	// Body is a JSON body, and Text one of any other type.
	Body      jsontext.Value `json:"body,omitzero"`
	Text      string         `json:"text,omitzero"`
	TimeoutMs int64          `json:"timeoutMs"`
	// Key is the same in every attempt at the call.
	Key     string   `json:"key"`
	Mark    string   `json:"mark,omitzero"`
	Secrets []string `json:"secrets,omitzero"`
	Signing string   `json:"signing,omitzero"`
}

// Placeholder stands for a secret. No kind of escaping changes it.
func (r *Request) Placeholder(secret string) string { return r.Mark + secret + r.Mark }

// fill replaces each placeholder in text by what standsFor gives for the secret's name.
func (r *Request) fill(text string, standsFor func(before, name string) string) string {
	if r.Mark == "" {
		return text
	}
	var filled strings.Builder
	for i, part := range strings.Split(text, r.Mark) {
		if i%2 == 1 {
			part = standsFor(filled.String(), part)
		}
		filled.WriteString(part)
	}
	return filled.String()
}

// SetHeader gives the request a header, on one line.
func (r *Request) SetHeader(name, text string) { r.Headers[name] = oneLine(text) }

// Redact shows each placeholder in text as the flow wrote it.
func (r *Request) Redact(text string) string {
	return r.fill(text, func(_, name string) string { return "{$secret." + name + "}" })
}

// Host is whom the call goes to, as far as that is known without its secrets.
func (r *Request) Host() string {
	address := r.Redact(r.URL)
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	return oneLine(strings.ToLower(problem.Shorten(address[:strings.IndexAny(address+"/", "/?#")], 300)))
}

// ContentType returns the name under which the request has that header, and what it says.
func (r *Request) ContentType() (name string, t payload.Type) {
	for name, text := range r.Headers {
		if strings.EqualFold(name, "Content-Type") {
			return name, payload.TypeOf(text)
		}
	}
	return "", payload.TypeOf("")
}

// CheckURL refuses an address that cannot be called. One that a secret begins is checked when it is.
func (r *Request) CheckURL() error {
	if r.Mark != "" && strings.HasPrefix(r.URL, r.Mark) {
		return nil
	}
	_, err := parseAddress(r.URL)
	return err
}

func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, problem.Refuse(problem.Invalid, "", "the url is no http or https address once its tokens are filled in")
	}
	return address, nil
}

// with returns the request as it is sent, given the values of its secrets.
func (r *Request) with(secrets map[string]string) (call egress.Request, err error) {
	filled := func(text string, escape expr.Escape) string {
		return r.fill(text, func(before, name string) string {
			escaped, failed := escape(before, secrets[name])
			if failed != nil { // its message may quote the value
				err = problem.Refuse(problem.Invalid, "", "the secret %s cannot be written at its place in the call", name)
			}
			return escaped
		})
	}
	call = egress.Request{Method: r.Method, Header: http.Header{}, Confined: len(secrets) > 0}
	call.Header.Set("User-Agent", "Draftgate")
	call.Header.Set("Idempotency-Key", r.Key)
	_, bodyType := r.ContentType()
	body := filled(r.Text, bodyType.Escape)
	if r.Body != nil {
		call.Header.Set("Content-Type", "application/json")
		body = filled(string(r.Body), payload.TypeOf("").Escape)
	}
	for name, text := range r.Headers {
		call.Header.Set(name, oneLine(filled(text, func(_, secret string) (string, error) { return secret, nil })))
	}
	address := filled(r.URL, EscapeInURL)
	if err == nil {
		call.URL, err = parseAddress(address)
	}
	if err == nil {
		call.Body, err = bodyType.Encode(body)
	}
	if r.Signing != "" {
		call.Header.Set(webhook.SignatureHeader, webhook.Sign(secrets[r.Signing], call.Body))
	}
	return call, err
}

// EscapeInURL keeps a token's text within its host name, path segment or query
// value. One that begins the url is the address itself.
func EscapeInURL(before, text string) (string, error) {
	if before == "" {
		return text, nil
	}
	if !strings.Contains(before, "?") && (text == "." || text == "..") {
		return "", problem.Refuse(problem.Invalid, "", "a token in the url's path is %q, which would lead to another path", text)
	}
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), nil
}

// oneLine keeps text within a header.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
