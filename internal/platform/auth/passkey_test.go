package auth

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/testing/passkey"
)

const passkeyOrigin = "https://draftgate.example.com"

// holding is a person with a session and an authenticator.
type holding struct {
	*fixture
	request *http.Request
	key     *passkey.Key
}

// withPasskeys is a service at which passkeys work, with a signed-in admin who has none yet.
func withPasskeys(t *testing.T, required bool) *holding {
	f := newService(t, Config{AdminEmail: adminEmail, AdminPassword: password, PublicURL: passkeyOrigin, RequirePasskey: required})
	f.ok(f.Start(t.Context()))
	must(f.Bootstrap(t.Context()))
	f.admin = must(f.Human(f.signIn(adminEmail)))
	return f.hold(f.signIn(adminEmail))
}

func (f *fixture) hold(r *http.Request) *holding { return &holding{f, r, passkey.New(passkeyOrigin)} }

func (f *fixture) carrying(session *Session) *http.Request {
	r := httptest.NewRequest("POST", "/", nil)
	r.AddCookie(f.Cookies(session)[0])
	return r
}

// sending returns the person as a request with a passkey's answer finds them.
func (p *holding) sending(answer string) Human {
	return must(p.Passkeys.Touch(p.t.Context(), must(p.Human(p.request)), answer))
}

// answer touches the key for a refusal.
func (p *holding) answer(refusal error) string {
	return p.key.Answer(string(must(p.Passkeys.Ask(p.t.Context(), p.sending(""), refusal)).PublicKey))
}

// do makes a call, and repeats it with a touch if it asks for one.
func (p *holding) do(call func(Human) error) error {
	err := call(p.sending(""))
	if NeedsTouch(err) {
		return call(p.sending(p.answer(err)))
	}
	return err
}

func (p *holding) enrol(code string) error {
	return p.do(func(h Human) error { return errOf(p.Passkeys.Add(p.t.Context(), h, NewPasskey{Code: code})) })
}

func (p *holding) asksForTouch(err error) {
	p.t.Helper()
	if !NeedsTouch(err) {
		p.t.Fatalf("got %v, want a request for a touch", err)
	}
}

func TestPasskeyOrigin(t *testing.T) {
	for public, want := range map[string]string{
		"http://127.0.0.1:8787": "http://localhost:8787", "http://[::1]": "http://localhost", "http://localhost:1": "http://localhost:1",
		passkeyOrigin: passkeyOrigin, "http://draftgate.example.com": "", "https://192.0.2.1": "",
	} {
		if got := PasskeyOrigin(public); got != want {
			t.Errorf("for %s it is %q, want %q", public, got, want)
		}
	}
}

func TestATouchConfirmsOneActOnce(t *testing.T) {
	p := withPasskeys(t, false)
	p.ok(p.enrol(""))
	act := Act{What: "publish", Facts: []string{"this"}}
	confirm := func(answer string) error { return errOf(p.sending(answer).Confirm(act)) }
	asked := confirm("")
	p.asksForTouch(asked) // although the last touch is recent

	answer := p.answer(asked)
	if proof := must(p.sending(answer).Confirm(act)); proof.Statement != `{"what":"publish","facts":["this"]}` {
		t.Errorf("the proof states %s", proof.Statement)
	}
	p.asksForTouch(confirm(answer))
	p.asksForTouch(errOf(p.sending(p.answer(asked)).Confirm(Act{What: "publish", Facts: []string{"that"}})))

	for name, spoilt := range map[string]func(key passkey.Key) string{
		"that is no JSON":        func(passkey.Key) string { return "touched" },
		"made at another site":   func(key passkey.Key) string { key.Origin = "https://other.example.com"; return p.by(key).answer(asked) },
		"with no PIN":            func(key passkey.Key) string { key.Unverified = true; return p.by(key).answer(asked) },
		"of a copied key":        func(key passkey.Key) string { key.Count = 0; return p.by(key).answer(asked) },
		"of an unknown key":      func(passkey.Key) string { return p.hold(p.request).answer(asked) },
		"from another session":   func(key passkey.Key) string { return (&holding{p.fixture, p.signIn(adminEmail), &key}).answer(asked) },
		"that was for a sign-in": func(key passkey.Key) string { return key.Answer(string(must(p.Passkeys.SignInOptions()))) },
		"that has run out":       func(key passkey.Key) string { defer p.advance(challengeLifetime); return p.by(key).answer(asked) },
	} {
		if h := p.sending(spoilt(*p.key)); !NeedsTouch(errOf(h.Confirm(act))) || h.touches.fault == "" {
			t.Errorf("an answer %s is taken", name)
		}
	}
	p.ok(confirm(p.answer(asked)))
}

func (p *holding) by(key passkey.Key) *holding { return &holding{p.fixture, p.request, &key} }

func TestARecentTouchIsOfOneSessionAndRunsOut(t *testing.T) {
	p := withPasskeys(t, false)
	p.ok(p.enrol(""))
	mint := func(h Human) error { return errOf(p.CreateKey(t.Context(), h, NewKey{Name: "ci"})) }
	p.ok(mint(p.sending("")))
	p.asksForTouch(mint(must(p.Human(p.signIn(adminEmail)))))
	p.advance(RecentTouch)
	p.asksForTouch(mint(p.sending("")))

	answer := p.key.Answer(string(must(p.Passkeys.SignInOptions())))
	p.request = p.carrying(must(p.Passkeys.SignIn(t.Context(), home, answer, BrowserKey{})))
	p.ok(mint(p.sending("")))
	p.refused(errOf(p.Passkeys.SignIn(t.Context(), home, answer, BrowserKey{})), problem.Unauthorized)
}

func TestARecentTouchMakesNoPublisherAndChangesNoPasskey(t *testing.T) {
	p, ctx := withPasskeys(t, false), t.Context()
	publisher, _ := p.add(Publisher)
	must(p.UpdateUser(ctx, p.admin, publisher.ID, UserPatch{Disabled: new(true)}))
	_, otherAdmin := p.add(Admin)
	p.ok(p.enrol(""))
	h := p.sending("")
	member := must(p.CreateUser(ctx, h, NewUser{Email: "member@example.com", Password: password, Role: Member}))
	must(p.UpdateUser(ctx, h, publisher.ID, UserPatch{Name: new("Renamed")}))

	own := must(p.Passkeys.List(ctx, h)).Passkeys[0].ID
	for _, err := range []error{
		errOf(p.CreateUser(ctx, h, NewUser{Email: "new@example.com", Password: password, Role: Publisher})),
		errOf(p.UpdateUser(ctx, h, member.ID, UserPatch{Role: new(Publisher)})),
		errOf(p.UpdateUser(ctx, h, publisher.ID, UserPatch{Password: new("another password")})),
		errOf(p.UpdateUser(ctx, h, publisher.ID, UserPatch{Email: new("agent@example.com")})),
		errOf(p.UpdateUser(ctx, h, publisher.ID, UserPatch{Disabled: new(false)})),
		errOf(p.Passkeys.Reset(ctx, h, publisher.ID)),
		p.Passkeys.Remove(ctx, h, own),
	} {
		p.asksForTouch(err)
	}
	if ask := must(p.Passkeys.Ask(ctx, h, errOf(p.Passkeys.Add(ctx, h, NewPasskey{})))); ask.Create {
		t.Error("a second passkey can be added without the first")
	}
	if users := must(p.Users(ctx, h)); len(users) != 4 || len(p.events(audit.UserPassword)) > 0 {
		t.Errorf("a refused change was stored: %v", users)
	}
	p.ok(p.do(func(h Human) error { return errOf(p.UpdateUser(ctx, h, member.ID, UserPatch{Role: new(Publisher)})) }))

	without, id := must(p.Human(otherAdmin)), h.Principal().User.ID
	p.refused(errOf(p.UpdateUser(ctx, without, id, UserPatch{Password: new("another password")})), problem.Forbidden, "has a passkey")
	p.refused(errOf(p.Passkeys.Reset(ctx, without, id)), problem.Forbidden, "has a passkey")
}

func TestAChallengeForAFirstPasskeyIsOfNoUseOnceThereIsOne(t *testing.T) {
	p := withPasskeys(t, false)
	early := p.hold(p.signIn(adminEmail))
	answer := early.answer(errOf(p.Passkeys.Add(t.Context(), early.sending(""), NewPasskey{})))
	p.ok(p.enrol(""))
	p.refused(errOf(p.Passkeys.Add(t.Context(), early.sending(answer), NewPasskey{})), problem.Conflict)
}

func TestWhereAPasskeyIsRequiredAPasswordAloneAddsNone(t *testing.T) {
	p, ctx := withPasskeys(t, true), t.Context()
	p.refused(errOf(p.sending("").Confirm(Act{})), problem.Forbidden, "requires a passkey")
	p.refused(errOf(p.CreateKey(ctx, p.sending(""), NewKey{Name: "ci"})), problem.Forbidden, "requires a passkey")
	p.refused(p.enrol(""), problem.Forbidden, "code")
	stale := must(p.Passkeys.FirstCodes(ctx))[0].Code
	p.advance(passkeyCodeLifetime + time.Second)
	p.refused(p.enrol(stale), problem.Forbidden, "code")
	p.ok(p.enrol(must(p.Passkeys.FirstCodes(ctx))[0].Code))
	if codes := must(p.Passkeys.FirstCodes(ctx)); len(codes) > 0 {
		t.Error("a start shows codes although an admin has a passkey")
	}
	p.refused(p.Passkeys.Remove(ctx, p.sending(""), must(p.Passkeys.List(ctx, p.sending(""))).Passkeys[0].ID), problem.Conflict, "your last")

	p.admin = p.sending("")
	user, _ := p.add(Member)
	var code *PasskeyCode
	p.ok(p.do(func(h Human) (err error) { code, err = p.Passkeys.Reset(ctx, h, user.ID); return err }))

	lost, done := p.key, must(p.ResetPassword(ctx, adminEmail, password))
	p.refused(errOf(p.Passkeys.SignIn(ctx, home, lost.Answer(string(must(p.Passkeys.SignInOptions()))), BrowserKey{})), problem.Unauthorized)
	p = p.hold(p.signIn(adminEmail))
	p.refused(p.enrol(code.Code), problem.Forbidden, "code") // it is another user's
	p.ok(p.enrol(done.Code))
	p.ok(p.hold(p.signIn(user.Email)).enrol(code.Code))
}
