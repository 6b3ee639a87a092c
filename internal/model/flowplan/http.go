package flowplan

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/payload"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const secretAdvice = "write {$secret.name}, and have an admin set its value"

var (
	methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead}
	// transportHeaders belong to the connection, not to the request's author.
	transportHeaders = []string{"host", "content-length", "transfer-encoding", "connection", "upgrade"}

	headerName      = pattern("^[\\w!#$%&'*+.^`|~-]+$")
	secretReference = pattern(`^\{\$secret\.([^{}]*)\}$`)
)

// isCredential reports whether a header, parameter or key of this name carries a credential.
func isCredential(name string) bool {
	name = problem.Fold(name)
	return slices.Contains(credentialNames, name) || slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

var (
	credentialNames   = []string{"authorization", "proxyauthorization", "cookie", "token"}
	credentialEndings = []string{"apikey", "secretkey", "privatekey", "secret", "password", "authtoken", "accesstoken", "apitoken", "bearertoken", "privatetoken", "refreshtoken"}
)

func readHTTP(c *compiler, n *node, config *metadata.HTTPConfig) func() Step {
	return func() Step {
		step := &HTTP{Durable: config.Durable, Timeout: cmp.Or(milliseconds(config.TimeoutMs), n.Timeout), Method: c.method(n, config)}
		c.inHTTP, c.secrets = true, nil
		if config.URL != "" {
			step.URL = c.text(config.URL, n.key("url"))
			step.FixedHost = c.checkURL(step.URL, n.key("url"))
		}
		for name, raw := range config.Headers.All() {
			step.Headers = append(step.Headers, Member{name, c.header(name, raw, n.key("headers").Key(name))})
		}
		step.Body = c.value(config.Body, n.key("body"))
		c.checkBody(gjson.ParseBytes(config.Body), n.key("body"))
		c.checkBodyType(step, n.key("body"))
		c.inHTTP = false
		slices.Sort(c.secrets)
		step.Secrets = slices.Compact(c.secrets)
		step.SigningSecret = c.secretReference(config.SigningSecret, n.key("signingSecret"))

		n.gives = []output{{"deliveryId", expr.Text}}
		if !config.Durable {
			n.gives = []output{{"response", expr.Any}, {"status", expr.Number}}
			c.waits(n.at, `an http call, unless that is "durable": true`)
		}
		return step
	}
}

func (c *compiler) method(n *node, config *metadata.HTTPConfig) string {
	method := strings.ToUpper(config.Method)
	if method == "" && config.Durable {
		method = http.MethodPost
	}
	switch method = cmp.Or(method, http.MethodGet); {
	case !slices.Contains(methods, method):
		c.Errorf(n.key("method"), "%s is not an HTTP method; %s", problem.Quote(config.Method), problem.Suggest(method, slices.Values(methods)))
	case gjson.ParseBytes(config.Body).Type != gjson.Null && (method == http.MethodGet || method == http.MethodHead):
		c.lacks(n, "method", `a `+method+` request has no body; give "method": "POST", or remove the body`)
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

// checkURL checks a URL and notes its host for the review. A leading token gives
// the address as it is, and any other is escaped.
func (c *compiler) checkURL(v *Value, at problem.Path) (fixedHost bool) {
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

func (c *compiler) header(name string, raw []byte, at problem.Path) *Value {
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
		c.refuseLiteralSecret(at)
	}
	return v
}

func (c *compiler) refuseLiteralSecret(at problem.Path) {
	c.Unsupportedf(at, "literal secrets are not supported, because a definition is shown to reviewers and agents; "+secretAdvice)
}

func isLiteralSecret(key, text string) bool {
	return text != "" && !expr.HasToken(text) && isCredential(key)
}

func (c *compiler) checkBody(body gjson.Result, at problem.Path) {
	if text := strings.Join(strings.Fields(body.Str), ""); strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, `[{"`) {
		c.Errorf(at, "JSON written as text would arrive as one quoted string, or with its tokens unescaped; give the object itself, with tokens in its strings")
	}
	c.findLiteralSecrets(body, at)
}

// checkBodyType warns of a body that cannot be written as its Content-Type says.
func (c *compiler) checkBodyType(step *HTTP, at problem.Path) {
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

// Body computes the value as the body of a call. In text that has both tokens
// and literal parts, each token stays one value of that type.
func (v *Value) Body(env *expr.Env, bodyType payload.Type) (any, error) {
	if v.isMixed() && !bodyType.IsJSON() {
		return v.template.Render(env, bodyType.Escape)
	}
	return v.Eval(env)
}

// Written is the JSON of an object or a list, and otherwise empty.
func (v *Value) Written() string {
	if _, isText := v.constant.(string); isText || v.template != nil || v.program != nil {
		return ""
	}
	return v.source
}

func (c *compiler) findLiteralSecrets(body gjson.Result, at problem.Path) {
	if body.Type != gjson.JSON {
		return
	}
	body.ForEach(func(key, member gjson.Result) bool {
		if member.Type == gjson.JSON {
			c.findLiteralSecrets(member, at.Key(key.String()))
		} else if isLiteralSecret(key.Str, member.Str) {
			c.refuseLiteralSecret(at.Key(key.Str))
		}
		return true
	})
}

// secretReference reads a setting that is a secret, and returns its name. The text is never quoted.
func (c *compiler) secretReference(text string, at problem.Path) string {
	match := secretReference().FindStringSubmatch(text)
	if match == nil {
		if text != "" {
			c.refuseLiteralSecret(at)
		}
		return ""
	}
	return c.secretName(match[1], at)
}

var secretNameRule = pattern(`^[A-Za-z_][\w-]{0,63}$`)

// IsSecretName reports whether a flow can name a secret so.
func IsSecretName(name string) bool { return secretNameRule().MatchString(name) }

func (c *compiler) secretName(name string, at problem.Path) string {
	if !IsSecretName(name) {
		c.Errorf(at, "this is not the name of a secret; use up to 64 letters, digits, underscores and hyphens, starting with a letter")
	}
	c.plan.Facts.Secrets = append(c.plan.Facts.Secrets, name)
	return name
}
