// Package doctor walks the steps by which an MCP client connects to a server,
// and explains the first that fails.
package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/client/bridge"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/oauth"
)

// Run prints a line for each step that passes, and returns the first failure,
// with its fix. It calls only the endpoint's own origin, and leaves behind one
// unused client registration, which expires. With a key it also lists the tools.
func Run(ctx context.Context, endpoint *url.URL, key string, out io.Writer) error {
	d := &doctor{client: bridge.NewClient(15 * time.Second), endpoint: endpoint, origin: endpoint.Scheme + "://" + endpoint.Host, key: key}
	type step struct {
		name string
		run  func(context.Context) error
	}
	steps := []step{
		{"reach the server", d.reach},
		{"get the challenge", d.challenge},
		{"read the resource document", d.resourceDocument},
		{"read the authorization server's document", d.serverDocument},
		{"register a client", d.register},
		{"reach the sign-in page", d.authorize},
		{"reach the token endpoint", d.token},
		{"send a bearer token", d.bearer},
	}
	closing := "OAuth clients can connect to " + endpoint.String() + ". Add --key to try an API key too."
	if key != "" {
		steps = append(steps, step{"list the tools with the key", d.listTools})
		closing = "Clients can connect to " + endpoint.String() + " with OAuth or with this key."
	}
	for _, step := range steps {
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("could not %s: %w", step.name, err)
		}
		if _, err := fmt.Fprintln(out, "ok ", step.name); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(out, "\n%s\n%s\n", closing, cloudAdvice(d.origin))
	return err
}

type doctor struct {
	client      *http.Client
	endpoint    *url.URL
	origin, key string

	// What earlier steps have learnt.
	resourceDocumentURL string
	server              oauth.ServerDocument
	clientID            string
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// unexpected describes a reply, and then the fix.
func (r *reply) unexpected(fix string) error {
	got := fmt.Sprintf("the answer was %d %s", r.status, http.StatusText(r.status))
	if to := r.header.Get("Location"); to != "" {
		got += fmt.Sprintf(", to %q", problem.Shorten(to, 200))
	}
	if reason := bridge.Reason(r.body, ""); reason != "" {
		got += fmt.Sprintf(" (%q)", problem.Shorten(reason, 400))
	}
	return fmt.Errorf("%s; %s", got, fix)
}

func (d *doctor) do(request *http.Request) (*reply, error) {
	response, err := d.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, connectionAdvice(err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return &reply{response.StatusCode, response.Header, body}, err
}

func connectionAdvice(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "serve a certificate for this name, with its whole chain, from an authority that clients trust (for a private one set SSL_CERT_FILE here, and NODE_EXTRA_CA_CERTS for Node clients)"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "check the host's name and its DNS record"
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "use http://, or start the server with --tls-cert and --tls-key"
	}
	return "check that the server is running, that its --addr accepts connections from here, and the port"
}

// send makes a request, which is a POST if it has a content type.
func (d *doctor) send(ctx context.Context, address, contentType, body string) (*reply, error) {
	if !strings.HasPrefix(address, d.origin+"/") {
		return nil, fmt.Errorf("the server points clients to %q, on another origin; connect by that origin, or start the server with --public-url %s", address, d.origin)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", contentType)
	}
	return d.do(request)
}

// listMessage is of the protocol that mirrors its method in a header, which a proxy may drop.
const listMessage = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{
	"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`

func (d *doctor) call(ctx context.Context, key, bearer string) (*reply, error) {
	request, err := bridge.NewRequest(ctx, d.endpoint, key, "", []byte(listMessage))
	if err != nil {
		return nil, err
	}
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	return d.do(request)
}

func (d *doctor) reach(ctx context.Context) error {
	r, err := d.send(ctx, d.origin+"/healthz", "", "")
	if err == nil && r.status >= http.StatusInternalServerError {
		return r.unexpected("start Draftgate, check the address to which the proxy forwards, and read the server's log")
	}
	return err // a proxy need not expose this path
}

var resourceMetadata = regexp.MustCompile(`resource_metadata="([^"]+)"`)

func (d *doctor) challenge(ctx context.Context) error {
	r, err := d.call(ctx, "", "")
	switch {
	case err != nil:
		return err
	case r.status == http.StatusNotFound:
		return r.unexpected("the endpoint is " + d.origin + web.MCPPath + "; the proxy must forward it, and OS_MCP_SERVER_ENABLED must not be false")
	case r.status == http.StatusForbidden:
		return r.unexpected("start the server with --public-url " + d.origin + ", have the proxy keep the Host header, and turn off any blocking of bots")
	case r.status/100 == 3:
		return r.unexpected("clients lose their credentials on a redirect, so give them the final address, and put no sign-in page in front of it")
	case r.status != http.StatusUnauthorized:
		return r.unexpected("Draftgate answers 401 here, so check the scheme, the port and where the proxy forwards")
	}
	found := resourceMetadata.FindStringSubmatch(strings.Join(r.header.Values("WWW-Authenticate"), ", "))
	if found == nil {
		return errors.New("the 401 names no resource_metadata; have the proxy pass WWW-Authenticate unchanged, and ask for no password of its own here")
	}
	d.resourceDocumentURL = found[1]
	return nil
}

func (d *doctor) document(ctx context.Context, address string, into any) error {
	r, err := d.send(ctx, address, "", "")
	if err == nil && (r.status != http.StatusOK || json.Unmarshal(r.body, into) != nil) {
		return r.unexpected("that is not the JSON document, so have the proxy forward all of /.well-known/ to Draftgate")
	}
	return err
}

func (d *doctor) resourceDocument(ctx context.Context) error {
	var document oauth.ResourceDocument
	if err := d.document(ctx, d.resourceDocumentURL, &document); err != nil {
		return err
	}
	if document.Resource != d.endpoint.String() || !slices.Contains(document.AuthorizationServers, d.origin) {
		return fmt.Errorf("it describes %q, and clients compare that with %s; give them that address, or start the server with --public-url %s", document.Resource, d.endpoint, d.origin)
	}
	return nil
}

func (d *doctor) serverDocument(ctx context.Context) error {
	if err := d.document(ctx, d.origin+"/.well-known/oauth-authorization-server", &d.server); err != nil {
		return err
	}
	if d.server.Issuer != d.origin {
		return fmt.Errorf("its issuer is %q; start every node with --public-url %s, and have the proxy forward all of /.well-known/", d.server.Issuer, d.origin)
	}
	r, err := d.send(ctx, d.origin+"/.well-known/openid-configuration", "", "")
	if err == nil && r.status == http.StatusOK {
		return errors.New("something else answers at /.well-known/openid-configuration, which misleads clients; have the proxy forward all of /.well-known/ to Draftgate")
	}
	return err
}

const (
	callback     = "http://localhost/callback" // never visited
	forwardOAuth = "have the proxy forward /oauth/ to Draftgate, with the query and the body unchanged"
)

func (d *doctor) register(ctx context.Context) error {
	r, err := d.send(ctx, d.server.RegistrationEndpoint, "application/json",
		`{"client_name":"draftgate doctor","token_endpoint_auth_method":"none","redirect_uris":["`+callback+`"]}`)
	switch {
	case err != nil:
		return err
	case r.status == http.StatusTooManyRequests:
		return r.unexpected("behind a proxy, set --trusted-proxy so that callers are not all counted as one")
	case r.status != http.StatusCreated:
		return r.unexpected(forwardOAuth)
	}
	d.clientID = gjson.GetBytes(r.body, "client_id").Str
	return nil
}

func (d *doctor) authorize(ctx context.Context) error {
	r, err := d.send(ctx, d.server.AuthorizationEndpoint+"?"+url.Values{
		"response_type": {"code"}, "client_id": {d.clientID}, "redirect_uri": {callback}, "resource": {d.endpoint.String()},
		"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"},
	}.Encode(), "", "")
	if err != nil {
		return err
	}
	signIn := r.header.Get("Location")
	if !strings.HasPrefix(signIn, d.origin+"/console/login") {
		return r.unexpected(forwardOAuth + ", and give all nodes one --database-url")
	}
	if r, err = d.send(ctx, signIn, "", ""); err == nil && r.status != http.StatusOK {
		return r.unexpected("people sign in there to consent, so have the proxy forward /console/ too")
	}
	return err
}

func (d *doctor) token(ctx context.Context) error {
	r, err := d.send(ctx, d.server.TokenEndpoint, "application/x-www-form-urlencoded",
		url.Values{"grant_type": {"authorization_code"}, "client_id": {d.clientID}, "code": {"none"}}.Encode())
	if err == nil && gjson.GetBytes(r.body, "error").Str != "invalid_grant" {
		return r.unexpected(forwardOAuth + ", and give all nodes one --database-url")
	}
	return err
}

// bearer sends a worthless token: the refusal shows whether the server saw it.
func (d *doctor) bearer(ctx context.Context) error {
	r, err := d.call(ctx, "", "none")
	if err == nil && !strings.Contains(r.header.Get("WWW-Authenticate"), "invalid_token") {
		return errors.New("the server did not receive it; have the proxy forward the Authorization header")
	}
	return err
}

func (d *doctor) listTools(ctx context.Context) error {
	r, err := d.call(ctx, d.key, "")
	switch {
	case err != nil:
		return err
	case r.status == http.StatusUnauthorized:
		return r.unexpected("check the key, and that the proxy forwards the x-api-key header")
	case !gjson.GetBytes(r.body, "result.tools").IsArray():
		return r.unexpected("have the proxy forward the Mcp-Method, Mcp-Name and MCP-Protocol-Version headers")
	}
	return nil
}

// cloudAdvice is about what cannot be tried from here.
func cloudAdvice(origin string) string {
	const connectors = "Connectors in claude.ai, Claude Desktop and ChatGPT call from their vendor's cloud"
	if !web.ReachableFromCloud(origin) {
		return connectors + " and need a public https address, which this is not. For Claude Desktop, use draftgate stdio."
	}
	return connectors + ": the server must be open to the internet, best on port 443, with no blocking of AI bots."
}
