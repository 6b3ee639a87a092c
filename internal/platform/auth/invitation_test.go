package auth

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const invitedEmail = "kim@example.com"

func tokenIn(text string) string {
	return regexp.MustCompile(`token=(\w+)`).FindStringSubmatch(text)[1]
}

func (f *fixture) invited(role Role) *Invitee {
	return must(f.CreateUser(f.t.Context(), f.admin, NewUser{Email: invitedEmail, Role: role}))
}

func (f *fixture) join(link string) (*Session, error) {
	return f.Join(f.t.Context(), home, Joining{Token: tokenIn(link), Name: "Kim", Password: password})
}

// catchMail gives the service a mail server, and returns the texts that it has taken.
func (f *fixture) catchMail() *[]string {
	var texts []string
	f.cfg.Mail = func(_ context.Context, _, _, text string) error { texts = append(texts, text); return nil }
	return &texts
}

// forget asks for a link, and does the background's work.
func (f *fixture) forget(email string) {
	f.t.Helper()
	f.ok(f.ForgotPassword(home, email))
	f.ok(f.mailResetLink(f.t.Context(), <-f.forgotten.waiting))
}

func TestAnInvitationWorksOnce(t *testing.T) {
	f := newFixture(t)
	mails := f.catchMail()
	kim := f.invited(Author)
	if !kim.Mailed || !strings.Contains((*mails)[0], kim.InviteURL) || !kim.IsInvited() {
		t.Fatalf("%+v was mailed %q", kim, *mails)
	}
	if strings.Contains(strings.Join(f.stored(""), " "), tokenIn(kim.InviteURL)) {
		t.Error("the store holds the link")
	}
	f.refused(errOf(f.SignIn(t.Context(), home, Login{Email: invitedEmail})), problem.Unauthorized)
	f.refused(errOf(f.Join(t.Context(), home, Joining{Token: tokenIn(kim.InviteURL), Password: "short"})), problem.Invalid)
	if user := must(f.join(kim.InviteURL)).User; user.Name != "Kim" || user.Role != Author || user.IsInvited() {
		t.Errorf("joined as %+v", user)
	}
	f.signIn(invitedEmail)
	f.refused(errOf(f.join(kim.InviteURL)), problem.Forbidden, "used already")

	f.cfg.Mail = func(context.Context, string, string, string) error { return errors.New("refused") }
	if again := must(f.Invite(t.Context(), f.admin, kim.ID)); again.Mailed || again.InviteURL == "" {
		t.Errorf("without a mail, the admin gets %+v", again)
	}
	f.refused(errOf(f.Invite(t.Context(), f.admin, f.admin.Principal().User.ID)), problem.Forbidden, "your own")
}

func TestWhatEndsAnInvitation(t *testing.T) {
	f := newFixture(t)
	id := f.invited(Member).ID
	patch := func(patch UserPatch) { must(f.UpdateUser(t.Context(), f.admin, id, patch)) }
	for name, end := range map[string]func(){
		"a new one":       func() { must(f.Invite(t.Context(), f.admin, id)) },
		"a password":      func() { patch(UserPatch{Password: new(password)}) },
		"another address": func() { patch(UserPatch{Email: new("other@example.com")}) },
		"disabling":       func() { patch(UserPatch{Disabled: new(true)}); patch(UserPatch{Disabled: new(false)}) },
		"a week":          func() { f.advance(invitationLifetime) },
	} {
		token := tokenIn(must(f.Invite(t.Context(), f.admin, id)).InviteURL)
		must(f.LinkHolder(t.Context(), token))
		if end(); errOf(f.LinkHolder(t.Context(), token)) == nil {
			t.Errorf("it outlasts %s", name)
		}
	}
}

func TestAForgottenPassword(t *testing.T) {
	f := newFixture(t)
	f.refused(f.ForgotPassword(home, adminEmail), problem.Forbidden, "sends no mail")
	f.invited(Admin)
	disabled, _ := f.add(Member)
	must(f.UpdateUser(t.Context(), f.admin, disabled.ID, UserPatch{Disabled: new(true)}))
	f.cfg.Mail = func(context.Context, string, string, string) error { return errors.New("refused") }
	f.forget(adminEmail) // it does not count

	mails, before := f.catchMail(), f.signIn(adminEmail)
	for _, email := range []string{"nobody@example.com", invitedEmail, disabled.Email, adminEmail, "Admin@Example.com", adminEmail, adminEmail} {
		f.forget(email)
	}
	if len(*mails) != maxResetLinks || !strings.HasPrefix(tokenIn((*mails)[0]), f.admin.Principal().User.ID) {
		t.Fatalf("mailed %q", *mails)
	}
	must(f.Human(before))
	must(f.join((*mails)[0]))
	f.refused(errOf(f.Human(before)), problem.Unauthorized)
	f.refused(errOf(f.join((*mails)[1])), problem.Forbidden)

	f.forget(adminEmail)
	f.advance(resetLifetime)
	f.refused(errOf(f.join((*mails)[3])), problem.Forbidden)
	for range resetBurst {
		f.forget("nobody@example.com")
	}
	f.refused(f.ForgotPassword(home, adminEmail), problem.RateLimited)
	f.ok(f.ForgotPassword("192.0.2.2:1", adminEmail))
}

func TestSingleSignOnNeedsAnAccountAndAVerifiedAddress(t *testing.T) {
	f := newFixture(t)
	kim := f.invited(Member)
	signOn := func(subject, email string, verified bool) (*Session, error) {
		return f.SignInWithIdentity(t.Context(), home, Identity{"https://id.example.com", subject, email, "Kim", verified}, BrowserKey{})
	}
	f.refused(errOf(signOn("1", invitedEmail, false)), problem.Unauthorized, "not verified")
	f.refused(errOf(signOn("1", "stranger@example.com", true)), problem.Unauthorized, "no account")
	f.refused(errOf(signOn("1", "\u212aim@example.com", true)), problem.Unauthorized, "no account")
	if user := must(signOn("1", "Kim@Example.com", true)).User; user.ID != kim.ID || user.Role != Member || user.Name != "Kim" || user.IsInvited() {
		t.Errorf("signed in as %+v", user)
	}
	f.refused(errOf(f.join(kim.InviteURL)), problem.Forbidden)
	f.refused(errOf(signOn("2", invitedEmail, true)), problem.Unauthorized, "another account")
	must(f.Invite(t.Context(), f.admin, kim.ID))
	must(signOn("2", invitedEmail, true))
	must(f.UpdateUser(t.Context(), f.admin, kim.ID, UserPatch{Disabled: new(true)}))
	f.refused(errOf(signOn("2", invitedEmail, true)), problem.Unauthorized, "disabled")
}

func TestNoOtherWayInStandsInForAPasskey(t *testing.T) {
	p, ctx := withPasskeys(t, true), t.Context()
	mails := p.catchMail()
	ways := map[string]func(email string) *Session{
		"a forgotten password": func(email string) *Session { p.forget(email); return must(p.join((*mails)[len(*mails)-1])) },
		"single sign-on": func(email string) *Session {
			return must(p.SignInWithIdentity(ctx, home, Identity{Subject: "1", Email: email, EmailVerified: true}, BrowserKey{}))
		},
	}
	for _, way := range ways {
		p.request = p.carrying(way(adminEmail))
		p.refused(p.enrol(""), problem.Forbidden, "code")
	}
	p.ok(p.enrol(must(p.Passkeys.FirstCodes(ctx))[0].Code))

	// An invitation lets its bearer add a first passkey, and is no touch once there is one.
	var kim *Invitee
	p.ok(p.do(func(h Human) (err error) {
		kim, err = p.CreateUser(ctx, h, NewUser{Email: invitedEmail, Role: Publisher})
		return err
	}))
	p.ok(p.hold(p.carrying(must(p.join(kim.InviteURL)))).enrol(""))
	p.asksForTouch(errOf(p.Invite(ctx, p.sending(""), kim.ID)))
	ways["a new invitation"] = func(string) *Session {
		p.ok(p.do(func(h Human) (err error) { _, err = p.Invite(ctx, h, kim.ID); return err }))
		return must(p.join((*mails)[len(*mails)-1]))
	}
	for name, way := range ways {
		h := must(p.Human(p.carrying(way(invitedEmail))))
		if len(must(p.Passkeys.List(ctx, h)).Passkeys) != 1 || !NeedsTouch(errOf(h.RequireRecent(Member, ""))) || !NeedsTouch(errOf(h.Confirm(Act{}))) {
			t.Errorf("%s goes round the passkey", name)
		}
	}
}
