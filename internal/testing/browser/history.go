package browser

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// Another opens a further tab of the same browser, with the same cookies and local storage.
func (tab *Tab) Another() *Tab {
	ctx, cancel := chromedp.NewContext(tab.ctx)
	tab.t.Cleanup(cancel)
	other := &Tab{t: tab.t, ctx: ctx, base: tab.base}
	other.check("opening a tab", chromedp.Do(ctx))
	other.Resize(1280, 900)
	return other
}

// Front brings the tab before the others.
func (tab *Tab) Front() *Tab {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, page.BringToFront, cdp.Empty{})
	tab.check("showing the tab", err)
	return tab
}

// Uncache keeps the browser from holding the page in memory once it is left, so that Back
// fetches it anew. Any change of a cookie does that to a page that may not be stored.
func (tab *Tab) Uncache() {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, network.SetCookie, network.SetCookieParams{Name: "changed", Value: rand.Text(), URL: tab.base + "/", HTTPOnly: new(true)})
	tab.check("changing a cookie", err)
}

// GoBack presses Back.
func (tab *Tab) GoBack() {
	tab.t.Helper()
	tab.leave("going back", `history.back()`)
}

// Refresh presses Reload, and returns the page's status.
func (tab *Tab) Refresh() int {
	tab.t.Helper()
	return tab.load("reloading", chromedp.Reload())
}

// PressTwice sends a button's form and, before its answer can have been shown, sends it again.
func (tab *Tab) PressTwice(selector string) {
	tab.t.Helper()
	tab.WaitFor(selector)
	tab.leave("pressing "+selector+" twice",
		fmt.Sprintf(`const button = document.querySelector(%q); setTimeout(() => { button.click(); setTimeout(() => button.click(), 1) })`, selector))
}

// leave runs a script that leads to another page, and waits for that page.
func (tab *Tab) leave(what, script string) {
	tab.t.Helper()
	tab.leaveFor(what, "body", func() {
		// The next page can arrive before the script's answer, which is then lost. Only the arrival counts.
		_, _ = chromedp.Run(tab.ctx, chromedp.Evaluate[bool]("{"+script+"; true}"))
	})
}

// leaveFor takes a step, and waits for another page that has an element. It polls, because a page
// that the browser has kept sends no event on coming back.
func (tab *Tab) leaveFor(what, selector string, step func()) {
	tab.t.Helper()
	arrived := fmt.Sprintf(`String(performance.timeOrigin) !== %q && document.readyState === "complete" && !!document.querySelector(%q)`,
		Eval[string](tab, "String(performance.timeOrigin)"), selector)
	step()
	ctx, cancel := context.WithTimeout(tab.ctx, stepTimeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if there, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](arrived)); there { // it fails between two pages
			return
		}
	}
	tab.check(what, ctx.Err())
}

// Cookies returns the Cookie header that the browser sends to an address.
func (tab *Tab) Cookies(address string) string {
	tab.t.Helper()
	found, err := chromedp.Call(tab.ctx, network.GetCookies, network.GetCookiesParams{URLs: []string{address}})
	tab.check("reading the cookies", err)
	var pairs []string
	for _, cookie := range found.Cookies {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	return strings.Join(pairs, "; ")
}

// DisableScripts keeps pages' own scripts from running.
func (tab *Tab) DisableScripts() {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	tab.check("turning scripts off", err)
}

// StopLoading presses Stop.
func (tab *Tab) StopLoading() {
	tab.t.Helper()
	Run(tab, "stopping", chromedp.Stop())
}
