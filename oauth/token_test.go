package oauth

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store/bolt"
)

func TestTokenAnswerHasWhatClientsRead(t *testing.T) {
	f := newFixture(t)
	id, issued := f.connect()
	issued.has("token_type", "Bearer", "scope", defaults)
	if !strings.Contains(issued.Body.String(), `"expires_in":3600`) || issued.Header().Get("Cache-Control") != "no-store" {
		t.Errorf("%v %s", issued.Header(), issued.Body)
	}
	p, second := f.agent(issued), f.agent(f.redeem(id, f.allow(id)))
	if p.Kind != auth.KindAgent || p.Client != "Editor" || p.User.Email != "admin@example.com" || p.Writer != second.Writer {
		t.Errorf("the token stands for %+v", p)
	}
}

func TestSecretMayComeInTheBodyOrAsBasic(t *testing.T) {
	f := newFixture(t)
	for _, method := range []string{"client_secret_post", "client_secret_basic"} {
		registered := f.registerJSON(`{` + redirectMember + `,"token_endpoint_auth_method":"` + method + `"}`)
		id, secret := registered.get("client_id"), registered.get("client_secret")
		code := f.allow(id)
		f.redeem(id, code).is(http.StatusUnauthorized).has("error", "invalid_client")
		f.redeem(id, code, "client_secret", "wrong").is(http.StatusUnauthorized)
		issued := f.redeem(id, code, "client_secret", secret).is(http.StatusOK)

		escape := func(s string) string { return fmt.Sprintf("%%%X%s", s[0], s[1:]) }
		basic := func(secret string) reply {
			return f.post(tokenPath, params("grant_type", "refresh_token", "refresh_token", issued.get("refresh_token")),
				"Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(escape(id)+":"+escape(secret))))
		}
		basic(secret).is(http.StatusOK)
		if challenge := basic("wrong").is(http.StatusUnauthorized).Header().Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic") {
			t.Errorf("challenged with %q", challenge)
		}
	}
}

func TestCodeIsBoundToItsClientRedirectAndChallenge(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient(callback)
	code, late := f.allow(id), f.allow(id)
	for _, change := range [][]string{
		{"client_id", f.publicClient(callback)}, {"code", "unknown"}, {"code_verifier", ""}, {"code_verifier", verifier + "x"},
		{"redirect_uri", "http://localhost:7778/callback"}, {"redirect_uri", callback + "/other"},
	} {
		f.redeem(id, code, change...).fails("invalid_grant")
	}
	f.redeem(id, code, "resource", "https://other.example").fails("invalid_target")
	f.redeem(id, code).is(http.StatusOK)
	f.advance(codeLifetime)
	f.redeem(id, late).fails("invalid_grant")
}

func TestSecondUseOfACodeRevokesTheFirst(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient(callback)
	code := f.allow(id)
	issued := f.redeem(id, code).is(http.StatusOK)
	f.redeem(id, code, "code_verifier", "a guess").fails("invalid_grant")
	if f.agent(issued) == nil {
		t.Error("the code alone ended the grant")
	}
	f.advance(2 * codeLifetime)
	f.otherNode().redeem(id, code).fails("invalid_grant")
	if f.agent(issued) != nil {
		t.Error("the access token still works")
	}
	f.renew(id, issued).fails("invalid_grant")
}

func inParallel(n int, call func(i int) reply) []reply {
	replies := make([]reply, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { replies[i] = call(i) })
	}
	calls.Wait()
	return replies
}

func TestRacingNodesRedeemACodeOnce(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient(callback)
	code, nodes, redeemed := f.allow(id), []*fixture{f, f.otherNode()}, 0
	for _, r := range inParallel(8, func(i int) reply { return nodes[i%2].redeem(id, code) }) {
		if r.Code == http.StatusOK {
			redeemed++
		}
	}
	if redeemed != 1 {
		t.Errorf("redeemed %d times", redeemed)
	}
}

func TestRefreshKeepsOrNarrowsButNeverWidens(t *testing.T) {
	f := newFixture(t)
	id, issued := f.connect()
	for _, step := range [][2]string{{"", defaults}, {"data:read data:write", "data:read"}, {"", defaults}, {"offline_access", defaults}, {auth.AllScopes.String(), defaults}} {
		issued = f.renew(id, issued, "scope", step[0]).is(http.StatusOK).has("scope", step[1])
		if got := f.agent(issued).Scopes.String(); got != step[1] {
			t.Errorf("asking for %q gave %q", step[0], got)
		}
	}
	f.renew(id, issued, "scope", "data:write").fails("invalid_scope")
}

func TestParallelRefreshesAllSucceedAndStayGood(t *testing.T) {
	f := newFixture(t)
	for saved := range 5 {
		id, issued := f.connect()
		replies := inParallel(5, func(int) reply { return f.renew(id, issued) })
		for _, r := range replies {
			if f.agent(r.is(http.StatusOK)) == nil || r.get("refresh_token") == issued.get("refresh_token") {
				t.Errorf("answered %s", r.Body)
			}
		}
		f.advance(2 * time.Hour)
		f.renew(id, replies[saved]).is(http.StatusOK)
	}
}

func TestReuseAfterTheGracePeriodRevokesTheGrant(t *testing.T) {
	f := newFixture(t)
	id, first := f.connect()
	f.advance(time.Hour) // the period does not count from issue
	second := f.renew(id, first).is(http.StatusOK)
	f.advance(grace - time.Second)
	f.renew(id, second).is(http.StatusOK)
	latest := f.renew(id, first).is(http.StatusOK) // nor does a reuse prolong it
	f.advance(time.Second)
	f.renew(id, second).is(http.StatusOK)
	f.renew(id, first).fails("invalid_grant")
	f.renew(id, latest).fails("invalid_grant")
	logged := must(f.app.Access.Audit(t.Context(), f.human(), audit.Query{Action: "grant"})).Events
	if f.agent(latest) != nil || len(logged) != 2 || !strings.Contains(logged[0].Detail, "used again") {
		t.Errorf("the access token still works, or the log is %+v", logged)
	}
}

func TestErrorTellsTheClientWhatToDoNext(t *testing.T) {
	f := newFixture(t)
	id, issued := f.connect()
	f.redeem("unknown", "dead").is(http.StatusUnauthorized).has("error", "invalid_client")
	f.renew("unknown", issued).is(http.StatusUnauthorized).has("error", "invalid_client")
	f.renew(f.publicClient(callback), issued).fails("invalid_grant")
	for _, token := range []string{"dead", issued.get("access_token"), strings.Replace(issued.get("refresh_token"), "-0-", "-1-", 1)} {
		f.renew(id, issued, "refresh_token", token).fails("invalid_grant")
	}
	f.renew(id, issued, "refresh_token", "").fails("invalid_request")
	f.renew(id, issued, "grant_type", "client_credentials").fails("unsupported_grant_type")
	f.send("POST", tokenPath, `{"grant_type":"refresh_token"}`, "Content-Type", "application/json").fails("invalid_request")
	f.renew(id, issued).is(http.StatusOK)
}

func TestStoreFailureIsNeverBlamedOnTheClient(t *testing.T) {
	db := must(bolt.Open(filepath.Join(t.TempDir(), "draftgate.db")))
	f := startNode(t, db, new(atomic.Int64))
	f.signIn("admin@example.com")
	id, issued := f.connect()
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	for _, r := range []reply{f.renew(id, issued), f.redeem(id, "code"), f.registerJSON(`{` + redirectMember + `}`)} {
		if r.has("error", "server_error"); r.Code < http.StatusInternalServerError {
			t.Errorf("status %d", r.Code)
		}
	}
}

func TestRevocationEndsBothTokensOnEveryNode(t *testing.T) {
	f := newFixture(t)
	other := f.otherNode()
	byClient := func(member string) func(string, reply) {
		return func(id string, issued reply) {
			f.post(revokePath, params("client_id", f.publicClient(callback), "token", issued.get(member))).is(http.StatusOK)
			if f.agent(issued) == nil {
				t.Error("another client revoked the token")
			}
			for range 2 {
				f.post(revokePath, params("client_id", id, "token", issued.get(member))).is(http.StatusOK)
			}
		}
	}
	byPerson := func(id string, _ reply) {
		apps := must(f.app.Access.Grants(t.Context(), f.human()))
		if len(apps) != 1 || apps[0].ClientID != id || apps[0].RedirectHost != "localhost:7777" {
			t.Fatalf("connected apps: %+v", apps)
		}
		if err := f.app.Access.RevokeGrant(t.Context(), f.human(), apps[0].ID); err != nil {
			t.Fatal(err)
		}
	}
	for _, revoke := range []func(string, reply){byClient("access_token"), byClient("refresh_token"), byPerson} {
		id, issued := f.connect()
		if other.agent(issued) == nil {
			t.Fatal("the token is refused from the start")
		}
		if revoke(id, issued); other.agent(issued) != nil {
			t.Error("the access token still works")
		}
		other.renew(id, issued).fails("invalid_grant")
	}
}

func TestTokenFollowsItsUser(t *testing.T) {
	f := newFixture(t)
	admin := f.human()
	author := must(f.app.Access.CreateUser(t.Context(), admin, auth.NewUser{Email: "author@example.com", Password: password, Role: auth.Author}))
	f.signIn(author.Email)
	id, issued := f.connect()
	must(f.app.Access.UpdateUser(t.Context(), admin, author.ID, auth.UserPatch{Role: new(auth.Member)}))
	if got := f.agent(issued).Scopes.String(); got != "data:read data:draft" {
		t.Errorf("a member's token has %q", got)
	}
	must(f.app.Access.UpdateUser(t.Context(), admin, author.ID, auth.UserPatch{Disabled: new(true)}))
	if f.agent(issued) != nil {
		t.Error("a disabled user's token works")
	}
	f.renew(id, issued).fails("invalid_grant")
}
