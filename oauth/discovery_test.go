package oauth

import (
	"net/http"
	"strings"
	"testing"
)

func TestEachEndpointHasAResourceDocument(t *testing.T) {
	f := newFixture(t)
	for suffix, resource := range map[string]string{
		"": mcpURL, "/api/v1/mcp": mcpURL, "/api/v1/mcp/ask": mcpURL + "/ask", "/api/v1/mcp/build": mcpURL + "/build",
	} {
		authoring := `"metadata:read","metadata:write","automation:flow:write",`
		if suffix == "/api/v1/mcp/ask" {
			authoring = ""
		}
		f.send("GET", "/.well-known/oauth-protected-resource"+suffix, "", "X-Forwarded-Host", "other.example").is(http.StatusOK).has(
			"resource", resource,
			"authorization_servers", `["`+base+`"]`,
			"scopes_supported", `[`+authoring+`"data:read","data:draft","data:write","actions:execute"]`)
	}
}

func TestServerDocumentNamesWhatClientsCheck(t *testing.T) {
	f := newFixture(t)
	for _, suffix := range []string{"", "/api/v1/mcp"} {
		f.send("GET", "/.well-known/oauth-authorization-server"+suffix, "").is(http.StatusOK).has(
			"issuer", base,
			"authorization_endpoint", base+"/oauth/authorize",
			"token_endpoint", base+"/oauth/token",
			"registration_endpoint", base+"/oauth/register",
			"revocation_endpoint", base+"/oauth/revoke",
			"response_types_supported", `["code"]`,
			"grant_types_supported", `["authorization_code","refresh_token"]`,
			"token_endpoint_auth_methods_supported", `["none","client_secret_post","client_secret_basic"]`,
			"code_challenge_methods_supported", `["S256"]`,
			"authorization_response_iss_parameter_supported", "true",
			"client_id_metadata_document_supported", "")
	}
}

func TestOtherWellKnownPathsAreNotFound(t *testing.T) {
	f := newFixture(t)
	f.mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) {})
	for _, path := range []string{"", "openid-configuration", "openid-configuration/api/v1/mcp", "oauth-protected-resource/other"} {
		f.send("GET", "/.well-known/"+path, "").is(http.StatusNotFound)
	}
}

func TestBrowserClientsMayCallAllButConsent(t *testing.T) {
	f := newFixture(t)
	for path, method := range map[string]string{
		resourceDocumentPath + mcpPath: "GET", serverDocumentPath: "GET", registerPath: "POST", tokenPath: "POST", revokePath: "POST",
	} {
		allowed := f.send("OPTIONS", path, "", "Origin", "http://localhost:6274").is(http.StatusNoContent).Header()
		if !strings.Contains(allowed.Get("Access-Control-Allow-Methods"), method) || !strings.Contains(allowed.Get("Access-Control-Allow-Headers"), "Authorization") {
			t.Errorf("%s allows %v", path, allowed)
		}
		for _, h := range []http.Header{allowed, f.send(method, path, "", "Origin", "http://localhost:6274").Header()} {
			if h.Get("Access-Control-Allow-Origin") != "*" || h.Get("Access-Control-Allow-Credentials") != "" {
				t.Errorf("%s answers with %v", path, h)
			}
		}
	}
	if f.authorize(f.publicClient(callback)).Header().Get("Access-Control-Allow-Origin") != "" {
		t.Error("another origin may read the consent page")
	}
}
