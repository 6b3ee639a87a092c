package oauth

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/platform/auth"
)

const (
	resourceDocumentPath = "/.well-known/oauth-protected-resource"
	serverDocumentPath   = "/.well-known/oauth-authorization-server"
)

// resourcePaths are the MCP endpoints. One token is good for all of them.
var resourcePaths = []string{mcpPath, mcpPath + "/ask", mcpPath + "/build"}

// scopesAt returns the scopes that a client of an endpoint is told to ask for. The ask agent drafts no metadata.
func scopesAt(path string) auth.Scopes {
	if path == mcpPath+"/ask" {
		return auth.AllScopes &^ auth.ScopesOf("metadata:read", "metadata:write", "automation:flow:write")
	}
	return auth.AllScopes
}

var (
	grantTypes  = []string{"authorization_code", "refresh_token"}
	authMethods = []string{"none", "client_secret_post", "client_secret_basic"}
)

// ResourceDocument is a protected resource's metadata (RFC 9728).
type ResourceDocument struct {
	Resource             string   `json:"resource"`
	Name                 string   `json:"resource_name"`
	AuthorizationServers []string `json:"authorization_servers"`
	Scopes               []string `json:"scopes_supported"`
	BearerMethods        []string `json:"bearer_methods_supported"`
}

// ServerDocument is the authorization server's metadata (RFC 8414).
type ServerDocument struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	RevocationEndpoint    string   `json:"revocation_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ResponseTypes         []string `json:"response_types_supported"`
	ResponseModes         []string `json:"response_modes_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	IssuerInResponse      bool     `json:"authorization_response_iss_parameter_supported"`
	ClientDocuments       bool     `json:"client_id_metadata_document_supported,omitzero"`
}

func (s *Server) resourceDocument(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, ResourceDocument{
			Resource:             s.cfg.PublicURL + path,
			Name:                 "Draftgate",
			AuthorizationServers: []string{s.cfg.PublicURL},
			Scopes:               scopesAt(path).Names(),
			BearerMethods:        []string{"header"},
		})
	}
}

func (s *Server) serverDocument(w http.ResponseWriter, _ *http.Request) {
	base := s.cfg.PublicURL
	writeJSON(w, http.StatusOK, ServerDocument{
		Issuer:                base,
		AuthorizationEndpoint: base + authorizePath,
		TokenEndpoint:         base + tokenPath,
		RegistrationEndpoint:  base + registerPath,
		RevocationEndpoint:    base + revokePath,
		Scopes:                append(auth.AllScopes.Names(), "offline_access"),
		ResponseTypes:         []string{"code"},
		ResponseModes:         []string{"query"},
		GrantTypes:            grantTypes,
		TokenAuthMethods:      authMethods,
		RevocationAuthMethods: authMethods,
		ChallengeMethods:      []string{"S256"},
		IssuerInResponse:      true,
		ClientDocuments:       s.cfg.AdvertiseClientDocuments,
	})
}

// checkResources refuses a request for a token that is meant for another server
// (RFC 8707). Clients vary the case of the origin, add a slash, or send the origin alone.
func (s *Server) checkResources(params url.Values) error {
	base := s.cfg.PublicURL
	for _, resource := range params["resource"] {
		if resource == "" {
			continue
		}
		split := min(len(base), len(resource))
		path := strings.TrimSuffix(resource[split:], "/")
		if !strings.EqualFold(resource[:split], base) || path != "" && !slices.Contains(resourcePaths, path) {
			return refuse("invalid_target", "resource names another server; connect to "+base+mcpPath)
		}
	}
	return nil
}
