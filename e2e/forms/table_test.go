package forms

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const (
	withTouch = "a form that waits for a passkey, whose answer works once; TestPasskeysInTheBrowser sends it"
	viaOthers = "a form that acts through a mail server or a sign-in provider; TestGettingInByInvitationMailAndSingleSignOn sends it"
)

// otherTemplates hold only forms that otherRoutes or otherButtons name.
var otherTemplates = []string{"resend.html", "upload.html", "touch.html", "_passkeys.html", "forgot.html", "sign_on.html", "_sign_on.html"}

// otherRoutes are posted to by no form, and say by what.
var otherRoutes = map[string]string{
	"/console/login/forgot": viaOthers, "/console/login/sso": viaOthers, "/console/login/sso/callback": viaOthers,
	"/console/login/passkey": withTouch, "/console/connect/passkey": withTouch, "/console/account/passkeys": withTouch,
	"/console/account/passkeys/{id}/remove": withTouch, "/console/admin/users/{id}/passkeys/reset": withTouch,
	"/oauth/register": "a client", "/oauth/token": "a client", "/oauth/revoke": "a client",
	"/console/metadata/{type}/{name}/opened": "console.js", "/console/review/ticks": "review.js",
	"/console/app/import/{object}": "#choose-file, whose one input is a file that Back cannot restore, and which only leads on",
	"/console/from-sheet":          "#choose-file too",
	"/upload/{token}":              "upload.html, whose one input is a file that Back cannot restore; TestAnUploadAddressTakesOneFile repeats it",
}

// otherButtons have no row of their own, and say why.
var otherButtons = map[string]string{
	`#add-passkey`:             withTouch,
	`button.offscreen`:         "Enter presses it in place of #submit",
	`[name=refresh]`:           "it only shows the form anew",
	`[name=over]`:              "it follows a conflict, and sends the editor's form",
	`[name=replace]`:           "it follows a conflict, and sends the editor's form",
	`[name=decision]`:          "it sends the same form as Allow or Approve, with another answer",
	`#load-purchasing`:         "it sends the same form as #load-example, with another name",
	`#send-back`:               "it sends the same form as Approve, with another answer",
	`[name=from]`:              "it sends the same form as #undo, with another start",
	`button.undo`:              "it sends the same form as #undo, for one data change or record",
	`#abandon`:                 "it sends a screen's form to the route that cancels a run",
	`#resend`:                  "it sends a form again after a new sign-in",
	`[value^=request-changes]`: "it sends the same form as Comment, with a mark",
	`[value=refresh]`:          "it only shows the review anew",
	`#forget`:                  "review.js presses it, and it changes only what is marked as unread",
}

type typed = map[string]string

var (
	logged  = [2]string{"data/log", "records.#.text"}
	bill    = [2]string{"data/bill/{id}", "[amount,notes]"}
	users   = [2]string{"users", "users.#.email"}
	drafts  = [2]string{"drafts", "drafts.#.name"}
	label   = [2]string{"drafts/object/memo", "after.label"}
	release = [2]string{"releases", "releases.#.note"}
	runs    = [2]string{"runs", "runs.#.status"}
)

func audited(action string) [2]string { return [2]string{"audit?action=" + action, "events.#"} }

func at(address string) func(*world) string { return func(*world) string { return address } }

func inShop(address string) func(*world) string {
	return func(w *world) string {
		w.openShop()
		return regexp.MustCompile(`\{id\}`).ReplaceAllString("/console/app/"+address, w.id)
	}
}

func withDataChange(w *world) string {
	w.openShop()
	drafted := w.Admin.Must("POST", "/api/v1/data-changes", `{"op":"update","objectName":"bill","where":{},"set":{"name":"Renamed"}}`)
	return "/console/app/data-changes/" + drafted.Get("changeId").Str
}

// withSheet uploads a spreadsheet, whose id ends the address.
func withSheet(address string) func(*world) string {
	return func(w *world) string {
		w.Admin.Publish(memo)
		return address + w.Admin.Must("POST", "/api/v1/files?name=memos.csv", "text\nHello\n").Get("id").Str
	}
}

func inRun(flow string) func(*world) string {
	return func(w *world) string {
		w.openShop()
		return w.startFlow(flow)
	}
}

// withFailedRun has a run of a flow that has been mended since.
func withFailedRun(address string) func(*world) string {
	greet := func(node string) harness.Item {
		return harness.LineFlow("greet", `"type":"record_change"`, `{"objectName":"vendor","triggerType":"record-after-create"}`, node)
	}
	return func(w *world) string {
		w.openShop()
		w.Admin.Publish(greet(`"type":"delete_record","config":{"objectName":"log","filter":{"id":"gone"}}`))
		w.add("vendor", `{"name":"Acme"}`)
		w.Admin.Publish(greet(`"type":"create_record","config":{"objectName":"log","fields":{"text":"mended"}}`))
		return "/console/app/runs" + strings.ReplaceAll(address, "{run}", w.Admin.Must("GET", "/api/v1/runs", nil).Get("runs.0.id").Str)
	}
}

var memo = harness.NewItem("object", "memo", `{"label":"Memo","fields":{"text":{"type":"text"}}}`)

func withMemoDrafted(address string) func(*world) string {
	return func(w *world) string {
		w.Admin.Import(memo)
		return address
	}
}

func withMemoLive(address string) func(*world) string {
	return func(w *world) string {
		w.Admin.Publish(memo)
		return address
	}
}

func withSecret(w *world) string {
	w.Admin.Must("PUT", "/api/v1/secrets/token", `{"value":"old","host":"api.example.com"}`)
	return "/console/admin/secrets"
}

func withBlueprint(w *world) string {
	proposed := w.Admin.NewKey().MustTool("propose_blueprint", `{"blueprint":{"summary":"Keep memos.","questions":["Who?","When?"],"items":[`+string(harness.JSON(memo))+`]}}`)
	w.id = proposed.Get("blueprintId").Str
	return proposed.Get("approveUrl").Str
}

func withApproval(w *world) string {
	w.openShop()
	w.Admin.Publish(harness.NewItem("flow", "sign_off", `{"label":"Sign off","type":"record_change","nodes":[
		{"id":"begin","type":"start","label":"Begin","config":{"objectName":"vendor","triggerType":"record-after-create"}},
		{"id":"ask","type":"approval","label":"Add it?","config":{"allowSubmitter":true,"approvers":[{"type":"user","value":"admin@example.com"}]}},
		{"id":"log","type":"create_record","label":"Log","config":{"objectName":"log","fields":{"text":"{ask.decision}"}}}],
		"edges":[{"id":"a","source":"begin","target":"ask"},{"id":"b","source":"ask","target":"log","label":"approve"}]}`))
	w.add("vendor", `{"name":"Acme"}`)
	return "/console/app/approvals/" + w.Admin.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str
}

// forms is every form of the console, the app and the consent page.
var forms = []form{
	{
		name: "save a filter", route: "/console/app/objects/{object}", template: "_saved_filters.html", open: inShop("objects/bill?q=first"),
		typed: typed{"name": "#"}, unfold: "#save-filter summary", button: "#save-filter button",
		says: "The filter is saved", effect: bill, once: "[100,null]", twice: "[100,null]",
	},
	{
		name: "remove a filter", route: "/console/app/objects/{object}", template: "_saved_filters.html", unfold: "#remove-filter summary", button: "#remove-filter button",
		open: func(w *world) string {
			list := inShop("objects/bill?q=first")(w)
			w.Admin.PostForm(list, url.Values{"name": {"Mine"}})
			return list
		},
		says: "The filter is removed", effect: bill, once: "[100,null]", twice: "[100,null]",
	},
	{
		name: "set up", route: "/console/setup", template: "setup.html", unused: true,
		open:  func(w *world) string { return regexp.MustCompile(`http\S+/console/setup\S+`).FindString(w.Output()) },
		typed: typed{"email": "#@example.com", "password": harness.Password}, button: `[action="/console/setup"] button`,
		says: "Your account is ready", effect: users, once: `["one@example.com"]`,
	},
	{
		name: "sign in", route: "/console/login", template: "login.html", signedOut: true, open: at("/console/login?next=/console/account"),
		typed: typed{"email": harness.AdminEmail, "password": harness.Password}, button: `[action="/console/login"] button`,
		says: "Your account", effect: audited("login"), once: "2", twice: "3",
	},
	{
		name: "public form", route: "/forms/{name}", template: "public_form.html", signedOut: true,
		open: func(w *world) string {
			w.Admin.Publish(memo, harness.NewItem("view", "memo", `{"form":{"sections":[{"fields":["text"]}],"sharing":{"enabled":true,"allowAnonymous":true,"publicLink":"/forms/memo"}}}`))
			return "/forms/memo"
		},
		typed: typed{"f.text": "#"}, button: "#submit", says: "Thank you", effect: [2]string{"data/memo", "records.#.text"}, once: `["one"]`, twice: `["one","two"]`,
	},
	{
		name: "sign out", route: "/console/logout", template: "layout.html", open: at("/console/account"), button: `[action="/console/logout"] button`,
		says: "Sign in", effect: audited("logout"), once: "1", twice: "1",
	},
	{
		name: "change password", route: "/console/account", template: "account.html", button: `[action="/console/account"] button`,
		open: func(w *world) string {
			w.Admin = w.NewUser("other", "admin") // whose session the change does not end
			return "/console/account"
		},
		typed: typed{"currentPassword": harness.Password, "newPassword": "a new password, number #"},
		says:  "Your password is changed", effect: audited("user.password"), once: "1",
	},
	{
		name: "consent", route: "/oauth/authorize", template: "pages.html", button: "[value=allow]",
		open: func(w *world) string {
			callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "connected") }))
			w.t.Cleanup(callback.Close)
			return w.Admin.Register("Desk", callback.URL+"/callback").AuthorizeURL
		},
		says: "connected", effect: audited("grant.create"), once: "1", twice: "2",
	},
	{
		name: "create key", route: "/console/connect", template: "connect.html", open: at("/console/connect"), typed: typed{"name": "#"}, button: "#new-key button",
		says: "Copy the key now", effect: [2]string{"keys", "keys.#"}, once: "1", twice: "2",
	},
	{
		name: "revoke key", route: "/console/keys/{id}/revoke", template: "_access.html", unfold: "#keys summary", button: "#keys button",
		open: func(w *world) string { w.Admin.NewKey(); return "/console/connect" },
		says: "The key is revoked", effect: [2]string{"keys", "keys.#"}, once: "0",
	},
	{
		name: "disconnect app", route: "/console/grants/{id}/revoke", template: "_access.html", unfold: "#apps summary", button: "#apps button",
		open: func(w *world) string { w.Admin.NewToken(); return "/console/admin/credentials" },
		says: "The app is disconnected", effect: audited("grant.revoke"), once: "1",
	},
	{
		name: "add user", route: "/console/admin/users/new", template: "user.html", open: at("/console/admin/users/new"),
		typed: typed{"email": "new@example.com", "name": "#", "password": harness.Password}, button: "#user .card-foot button",
		says: "The user is added", effect: users, once: `["admin@example.com","new@example.com"]`,
	},
	{
		name: "invite again", route: "/console/admin/users/{id}/invitation", template: "user.html", button: "#invite",
		open: func(w *world) string { return "/console/admin/users/" + w.NewUser("kim", "member").UserID },
		says: "Give this link", effect: audited("user.invite"), once: "1", twice: "2",
	},
	{
		name: "join", route: "/console/join", template: "join.html", signedOut: true, button: "#join button",
		open: func(w *world) string {
			return w.Admin.Must("POST", "/api/v1/users", `{"email":"kim@example.com","role":"member"}`).Get("inviteUrl").Str
		},
		typed: typed{"name": "#", "password": harness.Password}, says: "Your password is set", effect: [2]string{"users", "users.1.name"}, once: `"one"`,
	},
	{
		name: "edit user", route: "/console/admin/users/{id}", template: "user.html", typed: typed{"name": "#"}, button: "#user .card-foot button",
		open: func(w *world) string { return "/console/admin/users/" + w.Admin.UserID },
		says: "The user is saved", effect: [2]string{"users", "users.#.name"}, once: `["one"]`,
	},
	{
		name: "set secret", route: "/console/admin/secrets", template: "secrets.html", open: withSecret,
		typed: typed{"name": "token", "secret": "value #", "host": "#.example.com"}, button: "#set-secret button",
		says: "The secret is saved", effect: [2]string{"secrets", "secrets.#.host"}, once: `["one.example.com"]`,
	},
	{
		name: "delete secret", route: "/console/admin/secrets/{name}/delete", template: "secrets.html", open: withSecret,
		unfold: "td summary", button: `[action$="/token/delete"] button`, says: "The secret is deleted", effect: [2]string{"secrets", "secrets.#"}, once: "0",
	},
	{
		name: "create package", route: "/console/admin/packages", template: "packages.html", open: at("/console/admin/packages"),
		typed: typed{"id": "sales", "name": "#"}, button: "#new-package button",
		says: "The package is saved", effect: [2]string{"packages", "packages.1.name"}, once: `"one"`,
	},
	{
		name: "edit package", route: "/console/admin/packages", template: "packages.html", open: at("/console/admin/packages"),
		typed: typed{"name": "#"}, button: "[value=update]", says: "The package is saved", effect: [2]string{"packages", "packages.#.name"}, once: `["one"]`,
	},
	{
		name: "decide blueprint", route: "/console/blueprints/{id}", template: "blueprint.html", open: withBlueprint,
		typed: typed{"answer.0": "#", "comment": "comment #"}, button: "#approve",
		says: "Approved.", effect: [2]string{"blueprints/{id}", "[answers.0,decision.comment]"}, once: `["one","comment one"]`,
	},
	{
		name: "load example", route: "/console/example", template: "review.html", open: at("/console/review"), button: "#load-example",
		says: "example is drafted", effect: [2]string{"drafts", "drafts.#"}, once: "17", twice: "17",
	},
	{
		name: "new item", route: "/console/metadata/new", template: "new_item.html", open: at("/console/metadata/new"),
		typed: typed{"name": "memo", "definition": `{"label":"#","fields":{"text":{"type":"text"}}}`}, button: `[action="/console/metadata/new"] button`,
		says: "Saved as a draft", effect: label, once: `"one"`,
	},
	{
		name: "form editor", route: "/console/metadata/{type}/{name}/edit", template: "edit.html", open: withMemoLive("/console/metadata/object/memo/edit"),
		typed: typed{"label": "#"}, button: "#save", says: "Saved as a draft", effect: label, once: `"one"`,
	},
	{
		name: "JSON editor", route: "/console/metadata/{type}/{name}/json", template: "edit.html", open: withMemoLive("/console/metadata/object/memo/json"),
		typed: typed{"definition": `{"label":"#","fields":{"text":{"type":"text"}}}`}, button: "#save", says: "Saved as a draft", effect: label, once: `"one"`,
	},
	{
		name: "draft deletion", route: "/console/metadata/{type}/{name}/delete", template: "edit.html", open: withMemoLive("/console/metadata/object/memo/json"),
		unfold: "#editor summary", button: `#editor [formaction$="/delete"]`, says: "Saved as a draft", effect: drafts, once: `["memo"]`, twice: `["memo"]`,
	},
	{
		name: "publish", route: "/console/review", template: "review.html", open: withMemoDrafted("/console/review"),
		typed: typed{"note": "#"}, button: "#publish", says: "Release 1 is live", effect: release, once: `["one"]`,
	},
	{
		name: "comment", route: "/console/review/{type}/{name}", template: "review.html", open: withMemoDrafted("/console/review/object/memo"),
		unfold: "details:has([value^=comment]) > summary", typed: typed{"comment.object-memo": "#"}, button: "button[value^=comment]",
		says: "one", effect: audited("draft.comment"), once: "1", twice: "2",
	},
	{
		name: "discard", route: "/console/review", template: "review.html", open: withMemoDrafted("/console/review"),
		unfold: `details:has([value^="discard "]) > summary`, button: `[value^="discard "]`, says: "Discarded", effect: drafts, once: `[]`,
	},
	{
		name: "discard ticked", route: "/console/review", template: "review.html", open: withMemoDrafted("/console/review"),
		unfold: `details:has([value=discard-chosen]) > summary`, button: `[value=discard-chosen]`, says: "Discarded", effect: drafts, once: `[]`,
	},
	{
		name: "bring back", route: "/console/review", template: "review.html", button: `[value^="restore "]`,
		open: func(w *world) string {
			w.Admin.Import(memo)
			w.tab.Visit("/console/review")
			w.tab.Click(`details:has([value^="discard "]) > summary`)
			w.tab.Follow(`[value^="discard "]`)
			return "/console/review?discarded"
		},
		says: "Brought back 1 draft", effect: drafts, once: `["memo"]`,
	},
	{
		name: "acknowledge", route: "/console/review", template: "review.html", button: `[value^="acknowledge "]`,
		open: func(w *world) string {
			w.Admin.Import(memo)
			w.tab.Visit("/console/review")
			w.Admin.NewKey().Import(shop[0])
			return "/console/review"
		},
		says: "Publish 2 drafts", effect: [2]string{"drafts", "drafts.#"}, once: "2", twice: "2",
	},
	{
		name: "dry run", route: "/console/review", template: "review.html", unfold: `details:has([value^="try "]) > summary`, button: `[value^="try "]`,
		open: func(w *world) string {
			w.Admin.Publish(shop[0])
			w.Admin.Import(harness.LineFlow("note", takesWhy, `{}`, logWhy))
			return "/console/review"
		},
		typed: typed{"inputs.flow-note": `{"why":"because of #"}`}, says: "because of one", effect: logged, once: `[]`, twice: `[]`,
	},
	{
		name: "time zone", route: "/console/admin/timezone", template: "timezone.html", open: at("/console/admin/timezone"),
		typed: typed{"timezone": "#"}, words: [2]string{"Asia/Tokyo", "Europe/Oslo"}, button: "#timezone button",
		says: "Asia/Tokyo", effect: audited("setting.change"), once: "1",
	},
	{
		name: "roll back", route: "/console/releases/{n}", template: "release.html", open: withMemoLive("/console/releases/1"),
		unfold: "#rollback > summary", typed: typed{"note": "#"}, button: "#rollback button", says: "Release 1 is rolled back", effect: release, once: `["one"]`,
	},
	{
		name: "create record", route: "/console/app/create/{object}", template: "form.html", open: inShop("create/log"),
		typed: typed{"f.text": "#"}, button: "#submit", says: "Saved.", effect: logged, once: `["one"]`, twice: `["one","two"]`,
	},
	{
		name: "edit record", route: "/console/app/objects/{object}/{id}/edit", template: "form.html", open: inShop("objects/bill/{id}/edit"),
		typed: typed{"f.notes": "#\nand more"}, button: "#submit", says: "Saved.", effect: bill, once: `[100,"one\nand more"]`,
	},
	{
		name: "update action", route: "/console/app/actions/{name}", template: "form.html", open: inShop("actions/revise?object=bill&record={id}"),
		typed: typed{"f.notes": "#"}, button: "#submit", says: "Done.", effect: bill, once: `[100,"one"]`,
	},
	{
		name: "flow action", route: "/console/app/actions/{name}", template: "form.html", open: inShop("actions/note?object=bill&record={id}"),
		typed: typed{"f.why": "#"}, button: "#submit", says: "Done.", effect: logged, once: `["one"]`, twice: `["one","two"]`,
	},
	{
		name: "action without questions", route: "/console/app/actions/{name}", template: "_frame.html", open: inShop("objects/bill/{id}"),
		button: `[form=run][formaction*="/actions/"]`, says: "Done.", effect: logged, once: `["stamp"]`, twice: `["stamp","stamp"]`,
	},
	{
		name: "bulk edit", route: "/console/app/change/{object}", template: "form.html", open: inShop("change/bill?do=annotate&record={id}"),
		typed: typed{"f.notes": "#"}, button: "#submit", says: "Updated 1", effect: bill, once: `[100,"one"]`, twice: `[100,"two"]`,
	},
	{
		name: "delete records", route: "/console/app/change/{object}", template: "form.html", open: inShop("change/bill?do=delete&record={id}"),
		button: "#submit", says: "Deleted 1", effect: [2]string{"data/bill", "records.#"}, once: "0",
	},
	{
		name: "change all that match", route: "/console/app/change-all/{object}", template: "form.html", open: inShop("change-all/bill?field=name"),
		typed: typed{"f.name": "#"}, button: "#submit", says: "Drafted", effect: audited("data.draft"), once: "1", twice: "2",
	},
	{
		name: "import a sheet", route: "/console/app/import/{object}/{file}", template: "import.html", open: withSheet("/console/app/import/memo/"),
		typed: typed{"summary": "#"}, button: "#review-import", says: "Drafted", effect: audited("data.draft"), once: "1", twice: "2",
	},
	{
		name: "object from a sheet", route: "/console/from-sheet/{file}", template: "from_sheet.html", open: withSheet("/console/from-sheet/"),
		typed: typed{"label": "#"}, button: "#draft-object", says: "The object is drafted", effect: drafts, once: `["one"]`, twice: `["one","two"]`,
	},
	{
		name: "apply data change", route: "/console/app/data-changes/{id}", template: "data_change.html", open: withDataChange,
		button: "#apply", says: "Applied", effect: audited("data.apply"), once: "1",
	},
	{
		name: "draft an undo", route: "/console/app/activity", template: "activity.html", open: inShop("activity?objectName=bill"),
		button: "#undo", says: "Undo changes to", effect: audited("data.draft"), once: "1", twice: "2",
	},
	{
		name: "discard data change", route: "/console/app/data-changes/{id}/discard", template: "data_change.html", open: withDataChange,
		button: "#discard", says: "Discarded the change", effect: audited("data.discard"), once: "1",
	},
	{
		name: "comment on a record", route: "/console/app/objects/{object}/{id}/comments", template: "_comments.html", open: inShop("objects/bill/{id}"),
		typed: typed{"text": "#"}, button: "#comment", says: "Added your comment", effect: [2]string{"data/bill/{id}/comments", "comments|@reverse|#.text"}, once: `["one"]`, twice: `["one","two"]`,
	},
	{
		name: "delete a comment", route: "/console/app/objects/{object}/{id}/comments/{comment}/delete", template: "_comments.html",
		open: func(w *world) string {
			page := inShop("objects/bill/{id}")(w)
			w.Admin.Must("POST", "/api/v1/data/bill/"+w.id+"/comments", `{"text":"Wrong bill"}`)
			return page
		},
		unfold: ".note summary", button: ".delete-comment", says: "Deleted the comment", effect: audited("comment.delete"), once: "1",
	},
	{
		name: "erase record", route: "/console/app/objects/{object}/{id}/erase", template: "form.html", open: inShop("objects/bill/{id}/erase"),
		button: "#submit", says: "Erased the record", effect: audited("record.erase"), once: "1",
	},
	{
		name: "purge", route: "/console/admin/removed/{id}/purge", template: "removed.html",
		open: func(w *world) string {
			w.Admin.Publish(memo)
			w.Admin.Must("POST", "/api/v1/releases/1/rollback", `{}`)
			return "/console/admin/removed"
		},
		unfold: "td summary", button: `[action$="/purge"] button`, says: "The data is purged", effect: audited("data.purge"), once: "1",
	},
	{
		name: "start flow", route: "/console/app/flows/{name}", template: "form.html", open: inShop("flows/note"),
		typed: typed{"f.why": "#"}, button: "#submit", says: "Done.", effect: logged, once: `["one"]`, twice: `["one","two"]`,
	},
	{
		name: "screen", route: "/console/app/runs/{id}/screen", template: "form.html", open: inRun("ask"),
		typed: typed{"f.why": "#"}, button: "#submit", says: "Why?", effect: logged, once: `["one"]`,
	},
	{
		name: "record screen", route: "/console/app/runs/{id}/screen", template: "form.html", open: inRun("enter"),
		typed: typed{"f.text": "#"}, button: "#submit", says: "Done.", effect: logged, once: `["one"]`,
	},
	{
		name: "resume run", route: "/console/app/runs/{id}/signal", template: "run.html", open: inRun("hold"),
		button: `[formaction$="/signal"]`, says: "The run was resumed", effect: runs, once: `["completed"]`,
	},
	{
		name: "cancel run", route: "/console/app/runs/{id}/cancel", template: "run.html", open: inRun("hold"),
		button: `[formaction$="/cancel"]`, says: "cancelled", effect: runs, once: `["failed"]`,
	},
	{
		name: "retry run", route: "/console/app/runs/{id}/retry", template: "run.html", open: withFailedRun("/{run}"),
		button: "#retry", says: "Retried the run.", effect: logged, once: `["mended"]`,
	},
	{
		name: "dismiss run", route: "/console/app/runs/{id}/dismiss", template: "run.html", open: withFailedRun("/{run}"),
		button: "#dismiss", says: "Dismissed the run.", effect: audited("run.dismiss"), once: "1",
	},
	{
		name: "retry all runs", route: "/console/app/flows/{name}/retry", template: "runs.html", open: withFailedRun("?flow=greet"),
		button: "#retry-all", says: "being retried", effect: audited("run.retry"), once: "1",
	},
	{
		name: "decide approval", route: "/console/app/approvals/{id}", template: "approval.html", open: withApproval,
		typed: typed{"comment": "#"}, button: "[name=decision][value=approve]", says: "Approved.", effect: logged, once: `["approve"]`,
	},
	{
		name: "withdraw request", route: "/console/app/approvals/{id}/withdraw", template: "form.html", open: func(w *world) string { return withApproval(w) + "/withdraw" },
		typed: typed{"f.comment": "#"}, button: "#submit", says: "Withdrawn.", effect: runs, once: `["refused"]`,
	},
	{
		name: "hand on request", route: "/console/app/approvals/{id}/hand-on", template: "form.html",
		open: func(w *world) string {
			request := withApproval(w)
			return request + "/hand-on?f.to=" + w.NewUser("deputy", "admin").UserID
		},
		typed: typed{"f.comment": "#"}, button: "#submit", says: "Handed on.", effect: audited("approval.decide"), once: "1",
	},
	{
		name: "remind approvers", route: "/console/app/approvals/{id}/remind", template: "_frame.html",
		open: func(w *world) string {
			w.openShop()
			w.Admin.Publish(harness.LineFlow("check", `"type":"autolaunched"`, `{"objectName":"vendor","triggerType":"record-after-create"}`, `"type":"approval","config":{"approvers":[{"type":"manager"}]}`))
			w.add("vendor", `{"name":"Acme"}`)
			return "/console/app/inbox"
		},
		button: `[formaction*="/remind"]`, says: "The reminder is sent.", effect: [2]string{"notifications", "notifications.#"}, once: "1",
	},
	{
		name: "mark read", route: "/console/app/inbox", template: "_frame.html", button: "#mark-read",
		open: func(w *world) string {
			w.Admin.Publish(harness.LineFlow("tell", `"type":"autolaunched"`, `{}`, `"type":"notify","config":{"recipients":["`+harness.AdminEmail+`"],"title":"Hello"}`))
			w.startFlow("tell")
			return "/console/app/inbox"
		},
		says: "Hello", effect: [2]string{"notifications", "notifications.#.read"}, once: "[true]", twice: "[true]",
	},
}
