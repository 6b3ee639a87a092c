package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// linkInMail waits for a mail to name@example.com that has all the texts, and returns its first link.
func linkInMail(t *testing.T, box *harness.Mailbox, name string, texts ...string) (link string) {
	t.Helper()
	harness.Eventually(t, name+" has a mail with "+strings.Join(texts, ", "), func() bool {
		return slices.ContainsFunc(box.Received(name+"@example.com"), func(mail string) bool {
			link = regexp.MustCompile(`http://\S+/console/\S+`).FindString(mail)
			return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(mail, text) })
		})
	})
	return link
}

func TestThePurchasingExampleFromInvitationToExport(t *testing.T) {
	if stdout, stderr, exitCode := harness.CLI(t, "check", "--json", "../examples/purchasing"); exitCode != 0 || strings.Contains(stdout, `"message"`) {
		t.Fatalf("check: %s%s", stdout, stderr)
	}
	box := harness.NewMailbox(t)
	s := harness.Start(t)
	s.Flags = append([]string{"--public-url=" + s.URL}, box.Flags...)
	s.Restart()
	s.Admin.PostForm("/console/example", url.Values{"example": {"purchasing"}})
	s.Admin.Publish()

	// Ann asks, Ben is her manager, and Fay works in finance.
	join := func(name, members string) (*browser.Tab, *harness.Client) {
		mailbox := strings.ToLower(name)
		s.Admin.Must("POST", "/api/v1/users", `{"email":"`+mailbox+`@example.com","role":"member"`+members+`}`)
		tab := browser.Open(t, s.URL)
		tab.Visit(linkInMail(t, box, mailbox, "token="))
		tab.Fill("[name=name]", name)
		tab.Fill("[name=password]", harness.Password)
		tab.Follow("#join button")
		tab.Expect("Your password is set")
		return tab, s.SignIn(mailbox + "@example.com")
	}
	ben, bensAPI := join("Ben", "")
	fay, faysAPI := join("Fay", `,"positions":["purchase_finance"]`)
	ann, annsAPI := join("Ann", `,"manager":"`+bensAPI.UserID+`"`)

	// A vendor signs up, and can be chosen once finance has approved it.
	signUp := url.Values{"f.name": {"Acme"}, "was.name": {""}, "f.email": {"acme@example.com"}, "was.email": {""}}
	hasStatus(t, s.Anonymous().With("Content-Type", "application/x-www-form-urlencoded").Do("POST", "/forms/vendor-sign-up", signUp.Encode()), http.StatusSeeOther)
	ann.Visit("/console/app/create/purchase_request")
	ann.Fill(input("title"), "Laptops")
	ann.Fill(input("department"), "engineering")
	ann.Fill(input("vendor"), faysAPI.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.recordId").Str)
	ann.Click(input("purchase_line.request.~0.item"))
	ann.Type("Laptop\t2\t900")
	ann.Fill(input("purchase_line.request.~1.item"), "Docking station")
	ann.Fill(input("purchase_line.request.~1.price"), "150")
	harness.Eventually(t, "the lines are added up", func() bool { return strings.Contains(ann.Text(".lines tfoot"), "$1,950.00") })
	ann.CheckUsable("purchasing-form")
	ann.Follow("#submit")
	ann.Expect("that finance has approved")
	const approve, submit = "[value=approve]", `[formaction*=purchase_submit]`
	fay.Visit(linkInMail(t, box, "fay", "A flow asks for your approval"))
	fay.Follow(approve)
	ann.Follow("#submit")
	page, _, _ := strings.Cut(ann.URL(), "?")
	id := page[strings.LastIndexByte(page, '/')+1:]

	ann.Follow(submit)
	ann.Expect("Attach a quote")
	ann.Visit(page)
	ann.Follow(linkTo("/edit"))
	ann.Choose("[type=file]", onDisk(t, "quote.pdf", pdf(99)))
	ann.Follow("#submit")
	ann.Follow(submit)
	ann.Expect("Pending", "Waits for", "Ben")

	ben.Visit(linkInMail(t, box, "ben", "Ann asks for your approval"))
	ben.Expect("Docking station", "$1,950.00")
	if ben.Download("main a:has(.file)", "quote.pdf") != pdf(99) {
		t.Error("the approver gets another file than the quote")
	}
	ben.Fill("[name=comment]", "The old ones are slow.")
	ben.Follow(approve)
	linkInMail(t, box, "ann", "Ben approved your request. It now waits for a further approval.", "The old ones are slow.")
	ann.Visit("/console/app/inbox")
	ann.Expect("Your requests", "Waits for Finance", "The old ones are slow.")
	ann.CheckUsable("purchasing-inbox")

	// Finance has a question before it decides.
	fay.Visit(page)
	fay.Click("[name=text]")
	fay.Type("Is delivery included? @An")
	fay.Click("#mentions button")
	fay.Follow("#comment")
	ann.Visit(linkInMail(t, box, "ann", "Is delivery included? @Ann"))
	ann.Expect("Fay commented", "Notified Ann", "Waits for Finance")
	ann.CheckUsable("purchasing-record")
	fay.Visit(linkInMail(t, box, "fay", "Ann asks for your approval"))
	fay.Expect("Laptop", "quote.pdf", "The old ones are slow.")
	fay.CheckUsable("purchasing-second-approval")
	fay.Fill("[name=comment]", "Within the budget.")
	fay.Follow(approve)
	ann.Visit(linkInMail(t, box, "ann", "Fay approved your request.", "Within the budget."))
	ann.Expect("Laptops", "Approved", "Within the budget.")
	line := annsAPI.Must("GET", "/api/v1/data/purchase_line", nil).Get("records.0.id").Str
	hasStatus(t, annsAPI.Do("PATCH", "/api/v1/data/purchase_line/"+line, `{"price":9000}`), http.StatusConflict, "locked")
	hasStatus(t, annsAPI.Do("POST", "/api/v1/actions/run", `{"actionName":"purchase_mark_ordered","recordId":"`+id+`"}`), http.StatusForbidden)

	// The search box finds only what its user may read: the seeded requests are not Ann's.
	search := func(tab *browser.Tab, words string) {
		tab.Click(".menu [type=search]")
		tab.Type(words)
		tab.Enter()
	}
	search(ann, "screens")
	if found := ann.Text(".found"); !strings.Contains(found, "Example Computers") || strings.Contains(found, "workshop") {
		t.Errorf("Ann finds %q", found)
	}
	search(fay, "screens")
	fay.Expect("Screens for the workshop")
	fay.CheckUsable("purchasing-search")
	search(fay, "PR-0004")
	fay.Follow(linkTo(id))
	fay.Follow(`[formaction*=purchase_mark_ordered]`)
	linkInMail(t, box, "ann", "is ordered: Laptops")

	fay.Follow(`.menu a[href*=purchase_spend]`)
	fay.Expect("$3,545", "Acme") // the seeded requests add 1,595
	fay.CheckUsable("purchasing-spend")
	fay.Follow(`.menu a[href*=purchase_request]`)
	fay.Click("#export summary")
	fay.CheckUsable("purchasing-list")
	file := fay.Download(linkTo("format=csv"), "purchase-requests-"+time.Now().UTC().Format(time.DateOnly)+".csv")
	if !strings.Contains(file, "PR-0004,Laptops,Acme,Engineering,1950") || strings.Count(file, "\n") != 5 {
		t.Errorf("the export is %q", file)
	}
}
