package browser

import (
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// HardRefresh reloads past the cache and the service worker, and waits for a page that has an element.
func (tab *Tab) HardRefresh(selector string) {
	tab.t.Helper()
	tab.leaveFor("reloading hard", selector, func() {
		_, err := chromedp.Call(tab.ctx, page.Reload, page.ReloadParams{IgnoreCache: new(true)})
		tab.check("reloading hard", err)
	})
}

// Reach goes to an address that may load further pages by itself, and waits for one that has an element.
func (tab *Tab) Reach(address, selector string) {
	tab.t.Helper()
	tab.leaveFor("reaching "+address, selector, func() {
		_, err := chromedp.Call(tab.ctx, page.Navigate, page.NavigateParams{URL: tab.base + address})
		tab.check("going to "+address, err)
	})
}

// DisableWorkers makes the pages that follow find no service workers, as over plain HTTP beyond loopback.
func (tab *Tab) DisableWorkers() {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: "delete Navigator.prototype.serviceWorker"})
	tab.check("turning service workers off", err)
}
