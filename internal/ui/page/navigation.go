package page

import "github.com/draftgate/draftgate/internal/platform/auth"

type navGroup struct {
	Heading string
	Links   []navLink
}

type navLink struct {
	Path, Icon, Label string
	Count             int
}

// navigation lists the sections that the person's role can open.
func (r *Request) navigation(dataChanges int) []navGroup {
	role := r.Principal.User.Role
	groups := []navGroup{{"Use", []navLink{
		{Path: "/console/app/", Icon: "grid", Label: "App"},
		{Path: "/console/app/inbox", Icon: "inbox", Label: "Inbox"},
		{Path: "/console/app/data-changes", Icon: "list", Label: "Data changes", Count: dataChanges},
		{Path: "/console/app/runs", Icon: "play", Label: "Flow runs"},
	}}}
	if role.AtLeast(auth.Author) {
		groups = append(groups, navGroup{"Build", []navLink{
			{Path: "/console/review", Icon: "review", Label: "Review", Count: r.pendingDrafts()},
			{Path: "/console/blueprints", Icon: "spark", Label: "Blueprints"},
			{Path: "/console/metadata", Icon: "layers", Label: "Metadata"},
			{Path: "/console/releases", Icon: "history", Label: "Releases"},
		}})
	}
	groups = append(groups, navGroup{"Agents", []navLink{
		{Path: "/console/connect", Icon: "plug", Label: "Connect an Agent"},
	}})
	if role == auth.Admin {
		groups = append(groups, navGroup{"Administration", []navLink{
			{Path: "/console/admin/users", Icon: "user", Label: "Users"},
			{Path: "/console/admin/credentials", Icon: "key", Label: "Keys and apps"},
			{Path: "/console/admin/secrets", Icon: "lock", Label: "Secrets"},
			{Path: "/console/admin/packages", Icon: "box", Label: "Packages"},
			{Path: "/console/admin/timezone", Icon: "clock", Label: "Time zone"},
			{Path: "/console/admin/removed", Icon: "history", Label: "Removed data"},
			{Path: "/console/admin/audit", Icon: "list", Label: "Audit log"},
		}})
	}
	return groups
}

// pendingDrafts counts the drafts for the navigation badge. It returns 0 on error, so that the error page can still be
// shown when the store fails.
func (r *Request) pendingDrafts() int {
	snapshot, err := r.site.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return 0
	}
	return snapshot.DraftCount()
}

// Home returns the page at which a user starts.
func Home(user *auth.User) string {
	if user.Role.AtLeast(auth.Author) {
		return "/console/review"
	}
	return "/console/app/"
}
