// Package browser lets tests use pages in Chromium as a person would. Selectors
// are CSS, every step waits for its element, and a step that fails ends the test.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/draftgate/draftgate/internal/testing/corpus"
)

const stepTimeout = 60 * time.Second

// shared is the test binary's one browser process. Each Tab has its own cookies.
var shared struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func start(path string) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.Env("TZ=UTC"),                         // a test that wants another zone calls SetTimeZone
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox refuses root
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-domain-reliability", true),
		chromedp.Flag("ignore-certificate-errors", true), // the tests' own
		chromedp.Flag("enable-bfcache", true),            // the headless shell otherwise keeps no page for Back
		chromedp.Flag("no-pings", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
	)
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	shared.ctx, shared.stop, shared.err = ctx, func() { cancel(); release() }, chromedp.Do(ctx)
}

// Stop ends the browser, if one was started, and removes its profile. Call it from TestMain.
func Stop() {
	if shared.stop != nil {
		shared.stop()
	}
}

// Tab is one person's browser.
type Tab struct {
	t    testing.TB
	ctx  context.Context
	base string
}

// Open returns a tab for the server at base. An error in the browser's console
// fails the test, except for a page's own refusal, whose status steps return.
func Open(t testing.TB, base string) *Tab {
	t.Helper()
	var path string
	// The headless shell is the same engine without the browser's own window, at half the cost.
	for _, name := range []string{"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"} {
		if path, _ = exec.LookPath(name); path != "" {
			break
		}
	}
	if path == "" {
		corpus.Missing(t, "Chromium")
	}
	shared.once.Do(func() { start(path) })
	if shared.err != nil {
		t.Fatalf("starting Chromium: %v", shared.err)
	}
	ctx, cancel := chromedp.NewContext(shared.ctx, chromedp.WithNewBrowserContext())
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err != nil {
				return
			}
			if isFault(message) {
				t.Errorf("browser console: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-drained })
	tab := &Tab{t: t, ctx: ctx, base: base}
	tab.Resize(1280, 900)
	return tab
}

func isFault(message chromedp.ConsoleMessage) bool {
	refused := message.Source == "network" && strings.Contains(message.Text, "status of 4") && !strings.Contains(message.URL, "/static/")
	return message.IsException() || message.Type == chromedp.ConsoleError && !refused
}

// Run performs any chromedp action and returns its result.
func Run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, stepTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	tab.check(what, err)
	return result
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, "evaluating "+expression, chromedp.Evaluate[T](expression))
}

func (tab *Tab) check(what string, err error) {
	tab.t.Helper()
	if err == nil {
		return
	}
	ctx, cancel := context.WithTimeout(tab.ctx, 5*time.Second)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
	tab.t.Fatalf("%s: %v\n%.3000s", what, err, text)
}

func (tab *Tab) load(what string, step chromedp.Action[chromedp.Void]) int {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, stepTimeout)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	tab.check(what, err)
	return int(response.Status)
}

// Visit loads a path on the server, or a whole URL, and returns the status.
func (tab *Tab) Visit(address string) int {
	tab.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = tab.base + address
	}
	return tab.load("visiting "+address, chromedp.Navigate(address))
}

// Follow clicks a link or button that loads a page, and returns the page's status.
func (tab *Tab) Follow(selector string) int {
	tab.t.Helper()
	return tab.load("following "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Click clicks something that stays on the page.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	Run(tab, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type presses keys on whatever has the focus.
func (tab *Tab) Type(keys string) {
	tab.t.Helper()
	Run(tab, "typing", chromedp.KeyEvent(keys))
}

// TabTo presses Tab until an element has the focus, which must then be plain to see.
func (tab *Tab) TabTo(selector string) {
	tab.t.Helper()
	const maxStops = 200
	for range maxStops {
		if tab.Type("\t"); tab.Count(selector+":focus") > 0 {
			if Eval[string](tab, `getComputedStyle(document.activeElement).outlineStyle`) == "none" {
				tab.t.Errorf("%s does not show that it has the focus", selector)
			}
			return
		}
	}
	tab.t.Fatalf("Tab never reaches %s", selector)
}

// Enter presses Enter on something that loads a page, and returns the page's status.
func (tab *Tab) Enter() int {
	tab.t.Helper()
	return tab.load("pressing Enter", chromedp.KeyEvent("\r"))
}

// Fill sets the value of an input, select or text area.
func (tab *Tab) Fill(selector, value string) {
	tab.t.Helper()
	tab.WaitFor(selector)
	Eval[bool](tab, fmt.Sprintf(`{ const e = document.querySelector(%q); e.value = %q;
		["input", "change"].every(type => e.dispatchEvent(new Event(type, {bubbles: true}))) }`, selector, value))
}

// WaitFor waits until an element is visible.
func (tab *Tab) WaitFor(selector string) {
	tab.t.Helper()
	Run(tab, "waiting for "+selector, chromedp.WaitVisible(chromedp.CSS(selector)))
}

// Text returns the visible text of the first element that matches.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Run(tab, "reading "+selector, chromedp.Text(chromedp.CSS(selector)))
}

// Value returns what an input holds.
func (tab *Tab) Value(selector string) string {
	tab.t.Helper()
	return Run(tab, "reading "+selector, chromedp.Value(chromedp.CSS(selector)))
}

// Count returns how many elements match now.
func (tab *Tab) Count(selector string) int {
	tab.t.Helper()
	return Eval[int](tab, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

// URL returns the page's address.
func (tab *Tab) URL() string {
	tab.t.Helper()
	return Eval[string](tab, "location.href")
}

// Expect ends the test unless the page shows each of the texts.
func (tab *Tab) Expect(texts ...string) {
	tab.t.Helper()
	shown := tab.Text("body")
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			tab.t.Fatalf("%s does not show %q:\n%.6000s", tab.URL(), text, shown)
		}
	}
}

// SignIn fills in and sends the sign-in form that the tab is showing.
func (tab *Tab) SignIn(email, password string) int {
	tab.t.Helper()
	tab.Fill("[name=email]", email)
	tab.Fill("[name=password]", password)
	return tab.Follow("main button[type=submit]")
}

// Resize sets the size of the window.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	Run(tab, "resizing", chromedp.EmulateViewport(width, height))
}

// SetScheme makes the browser prefer "light" or "dark".
func (tab *Tab) SetScheme(scheme string) {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	tab.check("setting the colour scheme", err)
}

// SetTimeZone puts the browser in an IANA time zone.
func (tab *Tab) SetTimeZone(zone string) {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	tab.check("setting the time zone", err)
}

// CheckUsable fails the test if the page has an input without a label, repeats an id,
// scrolls sideways on a phone, or has a table whose buttons are out of sight. If DRAFTGATE_SCREENSHOTS
// names a folder, it also saves the page there at both widths in both colour schemes.
func (tab *Tab) CheckUsable(name string) {
	tab.t.Helper()
	faults := Eval[[]string](tab, `[
		...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
			.filter(e => !e.labels.length && !e.ariaLabel).map(e => "no label: " + e.outerHTML),
		...[...document.querySelectorAll("[id]")].filter(e => document.getElementById(e.getAttribute("id")) !== e).map(e => "repeated id: " + e.getAttribute("id"))]`)
	tab.Resize(390, 800)
	if Eval[bool](tab, `document.documentElement.scrollWidth > 390`) {
		faults = append(faults, "scrolls sideways on a phone")
	}
	faults = append(faults, tab.buttonsOutOfSight()...)
	tab.screenshots(name + "-phone")
	tab.Resize(1280, 900)
	faults = append(faults, tab.buttonsOutOfSight()...)
	tab.screenshots(name + "-desktop")
	for _, fault := range faults {
		tab.t.Errorf("%s: %s", name, fault)
	}
}

// buttonsOutOfSight names the buttons in tables that cannot be seen whole without scrolling sideways.
func (tab *Tab) buttonsOutOfSight() []string {
	tab.t.Helper()
	return Eval[[]string](tab, `[...document.querySelectorAll("td :is(button, .button)")].filter(button => {
		const own = button.getBoundingClientRect(), frame = (button.closest(".scroll") ?? document.body).getBoundingClientRect();
		return button.checkVisibility() && (own.left < frame.left || own.right > frame.right);
	}).map(button => "out of sight at " + innerWidth + " pixels: " + button.textContent)`)
}

func (tab *Tab) screenshots(name string) {
	tab.t.Helper()
	dir := os.Getenv("DRAFTGATE_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		tab.SetScheme(scheme)
		image := Run(tab, "taking a screenshot", chromedp.FullScreenshot(100))
		tab.check("saving a screenshot", os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), image, 0o600))
	}
}
