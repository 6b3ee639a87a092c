package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/go-webauthn/webauthn/protocol/webauthncose"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/internal/testing/passkey"
)

// touched returns a client that answers the challenge with which a request is refused.
func touched(t *testing.T, c *harness.Client, key *passkey.Key, method, path, body string) *harness.Client {
	t.Helper()
	asked := c.Do(method, "/api/v1"+path, body)
	if asked.Status != http.StatusForbidden || !asked.Get("touch").Exists() {
		t.Fatalf("%s %s asks for no touch: %v", method, path, asked)
	}
	key.Origin = asked.Get("touch.origin").Str
	return c.With("X-Passkey-Touch", key.Answer(asked.Get("touch.publicKey").Raw))
}

func TestAPasswordDoesNotPassTheGateOfSomeoneWithAPasskey(t *testing.T) {
	w, key := newGateWalk(t), passkey.New("")
	withTouch := func(method, path, body string) gjson.Result {
		return touched(t, w.Admin, key, method, path, body).Must(method, "/api/v1"+path, body)
	}
	record := w.Admin.Must("POST", "/api/v1/data/note", `{"title":"Kept"}`).Get("id").Str
	w.Admin.Must("PUT", "/api/v1/secrets/note", `{"value":"old"}`)
	app := w.Admin.Register("Desk", "http://127.0.0.1:1/callback")
	withTouch("POST", "/passkeys", `{"name":"Laptop"}`)

	agent := w.SignIn(harness.AdminEmail)
	w.last = w.state()
	w.walkRoutes(agent, func(path string) bool { return strings.HasSuffix(path, "/logout") })
	if delete(w.changedBy, "packages"); len(w.changedBy) > 0 { // a package only holds drafts
		t.Fatalf("with the password alone: %v", w.changedBy)
	}
	if to := agent.Do("GET", strings.TrimPrefix(app.AuthorizeURL, w.URL), nil).Header.Get("Location"); !strings.HasPrefix(to, "/console/connect/passkey") {
		t.Errorf("consent leads to %q", to)
	}
	touched(t, agent, passkey.New(""), "POST", "/data/note/"+record+"/erase", "")
	touched(t, agent, passkey.New(""), "POST", "/auth/password", `{"currentPassword":"`+harness.Password+`","newPassword":"another long password"}`)

	// A touch for one version of a draft does not publish the next.
	redraft := func() string { return `{"items":[{"type":"object","name":"note","revision":"` + w.draft() + `"}]}` }
	stale, next := touched(t, w.Admin, key, "POST", "/publish", redraft()), redraft()
	touched(t, stale, key, "POST", "/publish", next).Must("POST", "/api/v1/publish", next)
	checkProof(t, w.Admin.Must("GET", "/api/v1/releases/3", nil))
	withTouch("POST", "/releases/3/rollback", `{}`)
	checkProof(t, w.Admin.Must("GET", "/api/v1/releases/4", nil))

	change := w.drafter.Must("POST", "/api/v1/data-changes", `{"op":"delete","objectName":"note","where":{}}`)
	if applied := withTouch("POST", "/data-changes/"+change.Get("changeId").Str+"/apply", change.Get("{revision}").Raw); applied.Get("status").Str != "applied" {
		t.Errorf("the change is %s", applied.Raw)
	}
}

// checkProof verifies a release's proof as the manual describes it, from the answer alone.
func checkProof(t *testing.T, release gjson.Result) {
	t.Helper()
	part := func(name string) []byte {
		decoded, _ := base64.StdEncoding.DecodeString(release.Get("proof." + name).Str) // what is damaged fails below
		return decoded
	}
	public, err := webauthncose.ParsePublicKey(part("publicKey"))
	if err != nil {
		t.Fatalf("%v: %s", err, release.Raw)
	}
	statement := release.Get("proof.statement").Str
	client, digest := sha256.Sum256(part("clientDataJSON")), sha256.Sum256([]byte(statement))
	signed, _ := webauthncose.VerifySignature(public, append(part("authenticatorData"), client[:]...), part("signature"))
	challenge, _ := base64.RawURLEncoding.DecodeString(gjson.GetBytes(part("clientDataJSON"), "challenge").Str)
	note := release.Get(`changes.#(name=="note")`)
	change := fmt.Sprintf("object/note from %x to %x", sha256.Sum256([]byte(note.Get("before").Raw)), sha256.Sum256([]byte(note.Get("after").Raw)))
	if !signed || !bytes.HasPrefix(challenge, digest[:]) || !strings.Contains(statement, change) {
		t.Errorf("the proof does not show %s: %s", change, release.Raw)
	}
}

func TestRequirePasskeyAndItsRecovery(t *testing.T) {
	s, code := harness.Start(t, "--require-passkey"), regexp.MustCompile(`code:?\s+(\w{42})`)
	s.Admin.Import(harness.NewItem("object", "note", `{"fields":{"title":{"type":"text"}}}`))
	enrol := func(person *harness.Client, printed string) {
		for path, body := range map[string]string{"/publish": person.Pending(), "/passkeys": `{}`} {
			if got := person.Do("POST", "/api/v1"+path, body); got.Status != http.StatusForbidden || got.Get("touch").Exists() {
				t.Fatalf("%s with a password alone: %v", path, got)
			}
		}
		body := `{"code":"` + code.FindStringSubmatch(printed)[1] + `"}`
		touched(t, person, passkey.New(""), "POST", "/passkeys", body).Must("POST", "/api/v1/passkeys", body)
	}
	enrol(s.Admin, s.Output())

	s.Stop()
	reset := harness.Command(append([]string{"reset-password", harness.AdminEmail, "--password-stdin"}, s.StorageFlags()...)...)
	reset.Stdin = strings.NewReader(harness.Password)
	printed, err := reset.Output()
	if err != nil {
		t.Fatal(err)
	}
	s.Restart()
	enrol(s.SignIn(harness.AdminEmail), string(printed))
}
