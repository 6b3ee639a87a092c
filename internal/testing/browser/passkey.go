package browser

import (
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// Authenticator is a virtual security key.
type Authenticator struct {
	tab *Tab
	id  webauthn.AuthenticatorID
}

// PlugIn gives the tab a security key, whose owner touches it whenever a page asks.
func (tab *Tab) PlugIn() *Authenticator {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, webauthn.Enable, webauthn.EnableParams{})
	tab.check("turning virtual authenticators on", err)
	added, err := chromedp.Call(tab.ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "usb", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}})
	tab.check("adding an authenticator", err)
	return &Authenticator{tab, added.AuthenticatorID}
}

// SetOwnerPresent decides whether the key recognizes who touches it.
func (a *Authenticator) SetOwnerPresent(present bool) {
	a.tab.t.Helper()
	_, err := chromedp.Call(a.tab.ctx, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: a.id, IsUserVerified: present})
	a.tab.check("setting who touches the authenticator", err)
}

// Through clicks something that leads through pages which go on by themselves, and waits for one that has an element.
func (tab *Tab) Through(button, selector string) {
	tab.t.Helper()
	tab.leaveFor("following "+button, selector, func() { tab.Click(button) })
}
