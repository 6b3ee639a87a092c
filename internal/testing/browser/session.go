package browser

import (
	"os"
	"path/filepath"
	"time"

	"github.com/chromedp/cdproto/browser"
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

// Choose picks files in a file input.
func (tab *Tab) Choose(selector string, paths ...string) {
	tab.t.Helper()
	Run(tab, "choosing files in "+selector, chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

// Download clicks a link, and returns the content of the file that the browser then saves under a name.
func (tab *Tab) Download(selector, name string) string {
	tab.t.Helper()
	dir := tab.t.TempDir()
	_, err := chromedp.CallBrowser(tab.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: dir, BrowserContextID: chromedp.FromContext(tab.ctx).BrowserContextID,
	})
	tab.check("allowing downloads", err)
	tab.Click(selector)
	for deadline := time.Now().Add(stepTimeout); ; time.Sleep(10 * time.Millisecond) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if len(content) > 0 || time.Now().After(deadline) {
			tab.check("downloading "+name, err)
			return string(content)
		}
	}
}
