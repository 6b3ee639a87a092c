package main

import (
	"fmt"
	"net/url"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// site is a server with one large object, whose pages are measured.
type site struct {
	server        *harness.Server
	admin, member credential
	// Each entry belongs to the one book. last is the newest.
	book, last string
	size       int
}

// sites holds the sites by size, since filling one takes longer than all its measurements.
var sites = map[int]*site{}

func (b *bench) site(size int) *site {
	if sites[size] != nil {
		return sites[size]
	}
	server, _ := b.app([]harness.Item{
		object("page_book", "Book", titleField, ""),
		harness.NewItem("object", "page_entry", `{"label":"Entry","sharingModel":"private","indexes":[{"fields":["cost"]}],"fields":{`+titleField+
			`,"status":`+selectField(statuses)+`,"cost":{"type":"number"},"book":{"type":"lookup","reference":"page_book"}}}`),
		object("page_note", "Note", titleField+`,"entry":{"type":"lookup","reference":"page_entry"}`, ""),
		harness.NewItem("permission", "page_clerk", `{"objects":{"page_entry":{"allowRead":true,"allowEdit":true},"page_book":{"allowRead":true}}}`),
	})
	member := server.NewUser("clerk", "member", "page_clerk")
	s := &site{server: server, admin: credentialOf(server.Admin), member: credentialOf(member), size: size}
	s.book = insert(server.Admin, "page_book", 1, func(int) string { return `{"title":"Ledger"}` })[0]
	s.last = insert(server.Admin, "page_entry", size, func(i int) string {
		t, owner := taskAt(i), server.Admin.UserID
		if i%(size/100) == 0 { // the member owns 100, spread over the table
			owner = member.UserID
		}
		return fmt.Sprintf(`{"title":%q,"status":%q,"cost":%d,"book":%q,"owner_id":%q}`, t.title(), statuses[t.status], t.cost, s.book, owner)
	})[size-1]
	sites[size] = s
	return s
}

// pageRatio compares one request for a page of the app, whose answer must hold a text, at two sizes.
func pageRatio(name string, request func(s *site) (as credential, path, want string)) ratio {
	prepare := func(b *bench, size int) cost {
		s := b.site(size)
		as, path, want := request(s)
		return b.costUnderLoad(s.server, 1, func(c *connection) error { return c.rest(as, "GET", "/console/app/"+path, "").has(want).err })
	}
	// The small size is not shrunk, since pages are cheaper below the sizes at which they stop counting.
	return ratio{name + " at 10,000 : 1,000,000 records", 1.5, func(b *bench) (cost, cost) {
		return prepare(b, 10_000), prepare(b, max(1_000_000/b.Shrink, 10_000))
	}}
}

var pageRatios = []ratio{
	pageRatio("list page", func(s *site) (credential, string, string) { return s.admin, "objects/page_entry", "1–25 of" }),
	pageRatio("list page, filtered and sorted by an index,", func(s *site) (credential, string, string) {
		return s.admin, "objects/page_entry?is.status=todo&sort=cost&order=desc", "1–25 of"
	}),
	pageRatio("list page of a member's own records", func(s *site) (credential, string, string) { return s.member, "objects/page_entry", "1–25 of 100" }),
	pageRatio("record page", func(s *site) (credential, string, string) { return s.admin, "objects/page_entry/" + s.last, "Ledger" }),
	pageRatio("record page of the parent of all", func(s *site) (credential, string, string) { return s.admin, "objects/page_book/" + s.book, "See all" }),
	pageRatio("form page with a lookup", func(s *site) (credential, string, string) { return s.admin, "create/page_note", "find.entry" }),
	pageRatio("form page with a lookup's search", func(s *site) (credential, string, string) {
		wanted := taskAt(s.size - 1).title()
		return s.admin, "create/page_note?find.entry=" + url.QueryEscape(wanted), "Chosen: " + wanted
	}),
}
