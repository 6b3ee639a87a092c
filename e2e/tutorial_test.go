package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// The tutorial's pictures are this test's screenshots.
func TestTheTutorialWorks(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorial.md")
	noError(t, err)
	s := harness.Start(t)
	client := s.Admin.Register("Claude Code", "http://localhost/callback")
	tab := openConsole(t, s, "/console/connect")
	tab.Visit(client.AuthorizeURL)
	tab.Expect("Allow")
	tab.CheckUsable("tutorial-consent")
	agent, _ := client.Redeem(s.Admin.Consent(client.AuthorizeURL).Query().Get("code"))

	drafted := agent.MustTool("create_metadata", string(regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(page)[1]))
	tab.Visit(drafted.Get("reviewUrl").Str)
	tab.Expect("Loan", "Publish")
	tab.CheckUsable("tutorial-review")
	tab.Follow("#publish")
	tab.Expect("Release 1 is live")

	tab.Visit("/console/app/objects/loan")
	tab.Follow(`main a[href^="/console/app/create/loan"]`)
	tab.Fill(input("name"), "Projector")
	tab.Fill(input("borrower"), "Sales")
	tab.Fill(input("due"), "2027-03-15")
	tab.Follow("main button.primary")
	tab.Expect("Comments and history")
	tab.Visit("/console/app/objects/loan")
	tab.Expect("Projector", "15 Mar 2027")
	tab.CheckUsable("tutorial-app")
}
