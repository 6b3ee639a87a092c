package flowplan

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readHTTP, NodeType{
		Name:     "http",
		Summary:  "Calls a URL, and fails unless the status is 2xx.",
		Effect:   CallsOutside,
		Waits:    func(n RawNode) bool { return !n.get("durable").Bool() },
		Outputs:  []string{"response", "status", "deliveryId"},
		oldNames: []string{"http_request", "http_call", "webhook"},
		synonyms: []string{"api_call"},
		answers:  func(n RawNode) []string { return []string{n.ID + ".status", n.ID + ".response"} },
	})
}

// HTTPConfig is the config of an http node.
type HTTPConfig struct {
	URL           string                        `json:"url" jsonschema:"required,minLength=1"`
	Method        string                        `json:"method,omitzero" jsonschema_description:"GET (the default; POST if durable), POST, PUT, PATCH, DELETE or HEAD."`
	Headers       shape.Map[metadata.FlowValue] `json:"headers,omitzero"`
	Body          metadata.FlowValue            `json:"body,omitzero" jsonschema_description:"Sent as JSON, or as the Content-Type header says."`
	TimeoutMs     int64                         `json:"timeoutMs,omitzero" jsonschema:"minimum=1,maximum=300000"`
	Durable       bool                          `json:"durable,omitzero" jsonschema_description:"Queue the call with retries and go on without its answer."`
	SigningSecret string                        `json:"signingSecret,omitzero" jsonschema_description:"{$secret.name}, with which the body is signed."`
}

// JSONSchemaExtend explains where the response goes.
func (HTTPConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Refuse(s, "outputVariable", problem.Invalid, "an http node sets no variable; remove this key, and read the answer as {<node id>.response} and {<node id>.status}")
}

// HTTP calls a URL. Its outputs are "response" and "status", or "deliveryId" if it is Durable. It is the only
// step whose values may read $secret.
type HTTP struct {
	Method string
	// URL may begin with a token, whose value is used as it is. The values of other tokens must be escaped.
	URL *Value
	// FixedHost is set if no token is part of the host.
	FixedHost bool
	Headers   []Member
	Body      *Value
	// Timeout is zero if none is given.
	Timeout time.Duration
	Durable bool
	// SigningSecret names a secret, or is empty.
	SigningSecret string
	// Secrets names the secrets that URL, Headers and Body read.
	Secrets []string
}

func (s *HTTP) describe(Vocabulary) string {
	verb := "send"
	if s.Durable {
		verb = "queue"
	}
	return verb + " a " + s.Method + " request to " + s.URL.String() + when(s.Body != nil, " with the body "+s.Body.String()) +
		when(len(s.Secrets) > 0, ", using the secret "+strings.Join(s.Secrets, ", "))
}

func (*HTTP) trace(*usesTracer, *Node) {}

var (
	methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead}
	// transportHeaders belong to the connection, not to the request's author.
	transportHeaders = []string{"host", "content-length", "transfer-encoding", "connection", "upgrade"}

	headerName = pattern("^[\\w!#$%&'*+.^`|~-]+$")
)

func readHTTP(c *compiler, n *node, config *HTTPConfig) func() Step {
	return func() Step {
		step := &HTTP{Durable: config.Durable, Timeout: cmp.Or(milliseconds(config.TimeoutMs), n.Timeout), Method: httpMethod(c, n, config)}
		c.inHTTP, c.secrets = true, nil
		if config.URL != "" {
			step.URL = c.text(config.URL, n.key("url"))
			step.FixedHost = checkURL(c, step.URL, n.key("url"))
		}
		for name, raw := range config.Headers.All() {
			step.Headers = append(step.Headers, Member{name, compileHeader(c, name, raw, n.key("headers").Key(name))})
		}
		step.Body = c.value(config.Body, n.key("body"))
		checkBody(c, gjson.ParseBytes(config.Body), n.key("body"))
		checkBodyType(c, step, n.key("body"))
		c.inHTTP = false
		slices.Sort(c.secrets)
		step.Secrets = slices.Compact(c.secrets)
		step.SigningSecret = secretReference(c, config.SigningSecret, n.key("signingSecret"))

		n.outputList = []output{{"deliveryId", expr.Text}}
		if !config.Durable {
			n.outputList = []output{{"response", expr.Any}, {"status", expr.Number}}
			c.noteWait(n.at, `an http call, unless that is "durable": true`)
		}
		return step
	}
}

func httpMethod(c *compiler, n *node, config *HTTPConfig) string {
	method := strings.ToUpper(config.Method)
	if method == "" && config.Durable {
		method = http.MethodPost
	}
	switch method = cmp.Or(method, http.MethodGet); {
	case !slices.Contains(methods, method):
		c.Errorf(n.key("method"), "%s is not an HTTP method; %s", problem.Quote(config.Method), problem.Suggest(method, slices.Values(methods)))
	case gjson.ParseBytes(config.Body).Type != gjson.Null && (method == http.MethodGet || method == http.MethodHead):
		c.reportMissing(n, "method", `a `+method+` request has no body; give "method": "POST", or remove the body`)
	}
	return method
}

// marker stands for a token while a URL is checked.
const marker = "{}"

func withMarkers(v *Value) string {
	if v.template == nil {
		return v.source
	}
	var b strings.Builder
	for _, part := range v.template.Parts() {
		if part.IsToken {
			part.Text = marker
		}
		b.WriteString(part.Text)
	}
	return b.String()
}

// checkURL checks a URL, notes its host for the review, and reports whether the host is free of tokens.
// A token at the start of the URL may supply the whole address. Any other token is escaped.
func checkURL(c *compiler, v *Value, at problem.Path) (fixedHost bool) {
	if v.invalid {
		return false
	}
	if v.template != nil && v.template.IsLone() {
		c.expect(v, expr.Text, at, "url")
	}
	literal := withMarkers(v)
	if strings.HasPrefix(literal, marker) {
		literal = "https://" + literal
	}
	_, rest, _ := strings.Cut(literal, "://")
	host := rest[:strings.IndexAny(rest+"/", "/?#")]
	if before, ends := strings.CutSuffix(host, marker); ends && before != "" && !strings.HasSuffix(before, ":") {
		c.Errorf(at, `a token straight after the host would become part of the host; put a / before it, as in "https://api.example.com/{record.id}"`)
		return false
	}
	parsed, err := url.Parse(strings.Replace(literal, host, strings.ReplaceAll(host, marker, "1"), 1))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		c.Errorf(at, `this is not an absolute URL; write one such as "https://api.example.com/items"`)
		return false
	}
	if strings.Contains(parsed.RawQuery, " ") {
		c.Errorf(at, "a URL's query cannot hold a space; write %%20")
	}
	if parsed.User != nil {
		c.Unsupportedf(at, "literal secrets are not supported, and the URL holds a user or password; send an Authorization header, and in it "+secretAdvice)
	}
	for parameter := range strings.SplitSeq(parsed.RawQuery, "&") {
		if name, text, _ := strings.Cut(parameter, "="); text != "" && !strings.Contains(text, marker) && isCredential(name) {
			c.Unsupportedf(at, "literal secrets are not supported, and the parameter %s holds one; "+secretAdvice, problem.Quote(name))
		}
	}
	if strings.Contains(host, marker) {
		c.plan.Facts.AnyHost = true
		return false
	}
	c.plan.Facts.Hosts = append(c.plan.Facts.Hosts, strings.ToLower(parsed.Host))
	return true
}

func compileHeader(c *compiler, name string, raw []byte, at problem.Path) *Value {
	v := c.message(raw, at)
	text := gjson.ParseBytes(raw).Str
	switch {
	case !headerName().MatchString(name):
		c.Errorf(at, "%s is not the name of a header; use letters, digits and hyphens", problem.Quote(name))
	case slices.Contains(transportHeaders, strings.ToLower(name)):
		c.Errorf(at, "the server sets the header %s; remove it", name)
	case strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		c.Errorf(at, "a header is one line; remove the line breaks and control characters")
	case isLiteralSecret(name, text):
		refuseLiteralSecret(c, at)
	}
	return v
}

func checkBody(c *compiler, body gjson.Result, at problem.Path) {
	if text := strings.Join(strings.Fields(body.Str), ""); strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, `[{"`) {
		c.Errorf(at, "JSON written as text would arrive as one quoted string, or with its tokens unescaped; give the object itself, with tokens in its strings")
	}
	findLiteralSecrets(c, body, at)
}

// checkBodyType warns of a body that cannot be written as its Content-Type says.
func checkBodyType(c *compiler, step *HTTP, at problem.Path) {
	body := step.Body
	if body == nil || body.invalid || body.program != nil || body.template != nil && body.template.IsLone() {
		return
	}
	var example any = body.source
	if body.Written() != "" {
		example, _ = value.Decode([]byte(body.source)) // the definition has been parsed before
	}
	for _, header := range step.Headers {
		if strings.EqualFold(header.Name, "Content-Type") {
			if _, _, err := payload.TypeOf(header.Value.constantText()).Write(example, ""); err != nil {
				c.Warnf(at, "the call will fail: %v", err)
			}
		}
	}
}

// Body computes the value as the body of a call. If it is text with both tokens and literal parts, each
// token is escaped for the body's type, so that it cannot add structure.
func (v *Value) Body(env *expr.Env, bodyType payload.Type) (any, error) {
	if v.isMixed() && !bodyType.IsJSON() {
		return v.template.Render(env, bodyType.Escape)
	}
	return v.Eval(env)
}

// Written returns the value's source if it is JSON other than text or an expression, and otherwise "".
func (v *Value) Written() string {
	if _, isText := v.constant.(string); isText || v.template != nil || v.program != nil {
		return ""
	}
	return v.source
}
