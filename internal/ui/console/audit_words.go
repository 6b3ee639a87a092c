package console

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// The log stores names and ids, because labels can change. This file turns them into words for display.

var actionWords = map[audit.Action]string{
	audit.DraftWrite: "Drafted", audit.DraftDiscard: "Discarded a draft", audit.DraftComment: "Commented on a draft",
	audit.Publish: "Published", audit.Rollback: "Rolled back",
	audit.BlueprintPropose: "Proposed a blueprint", audit.BlueprintApprove: "Approved a blueprint",
	audit.BlueprintReturn: "Sent a blueprint back", audit.BlueprintApply: "Applied a blueprint",
	audit.PackageCreate: "Created a package", audit.PackageUpdate: "Changed a package",
	audit.RecordCreate: "Created a record", audit.RecordUpdate: "Changed a record", audit.RecordDelete: "Deleted a record",
	audit.RecordErase: "Erased a record", audit.CommentDelete: "Deleted a comment", audit.DataPurge: "Purged removed data",
	audit.DataDraft: "Drafted a data change", audit.DataApply: "Applied a data change", audit.DataDiscard: "Discarded a data change",
	audit.ActionRun: "Ran an action", audit.ActionResume: "Answered a screen", audit.RunSignal: "Resumed a run", audit.RunCancel: "Cancelled a run",
	audit.RunRetry: "Retried a failed run", audit.RunDismiss: "Dismissed a failed run",
	audit.ApprovalDecide: "Decided an approval", audit.SecretSet: "Set a secret", audit.SecretDelete: "Deleted a secret", audit.SettingChange: "Changed a setting",
	audit.Login: "Signed in", audit.LoginFailed: "Failed to sign in", audit.Logout: "Signed out",
	audit.UserCreate: "Added a user", audit.UserUpdate: "Changed a user", audit.UserPassword: "Set a password",
	audit.UserInvite: "Invited a user", audit.UserForgot: "Mailed a link for a forgotten password",
	audit.PasskeyAdd: "Added a passkey", audit.PasskeyRemove: "Removed a passkey", audit.PasskeyReset: "Reset passkeys",
	audit.KeyCreate: "Created a key", audit.KeyRevoke: "Revoked a key", audit.GrantCreate: "Connected an app", audit.GrantRevoke: "Disconnected an app",
}

// shownEvent is an audit event in words for a person. URL links to its subject, if that has a page.
type shownEvent struct {
	audit.Event
	Did, Kind, Subject, Says, URL string
}

// auditWords names what events refer to, as far as the reader may see it.
type auditWords struct {
	snapshot *catalogs.Snapshot
	data     *records.Session
	emails   map[string]string
}

// The parts of a detail that hold names and ids.
var (
	decisionDetail = regexp.MustCompile(`^(\w+) at (.+) for (\w*) (\S*)$`)
	runDetail      = regexp.MustCompile(`^(\w*?)(?: on (\w+) ([\w-]+))?(?:(?:^|, )run (\S+))?$`)
	credentialID   = regexp.MustCompile(`^id [\w-]+[,:] (?:of user (\S+)$)?`)
	assigned       = regexp.MustCompile(`(permission sets|positions|manager) \[([\w. ]*)\]`)
)

var plainDetails = strings.NewReplacer("disabled true", "disabled", "disabled false", "enabled",
	"aiAuthoring live", "drafts are published on this server", "aiAuthoring gitops", "drafts go to a repository")

var decisions = map[string]string{"approve": "approved", "reject": "rejected", "revise": "sent back", "resubmit": "resubmitted", "withdraw": "withdrawn", "hand_on": "handed on"}

func (w auditWords) show(e audit.Event) shownEvent {
	shown := shownEvent{Event: e, Did: cmp.Or(actionWords[e.Action], string(e.Action)), Kind: e.Type, Subject: e.Name, Says: e.Detail}
	switch {
	case strings.HasPrefix(string(e.Action), "record."):
		shown.Kind, shown.Subject = w.label(metadata.TypeObject, e.Type), w.title(e.Type, e.Name)
	case slices.Contains(metadata.Types, metadata.Type(e.Type)):
		shown.Kind, shown.Subject = plain.Kind(metadata.Type(e.Type)), w.label(metadata.Type(e.Type), e.Name)
	case e.Type == "blueprint":
		shown.Kind, shown.Subject, shown.URL = "", "Blueprint", "/console/blueprints/"+e.Name
	case e.Type == "data change":
		shown.Kind, shown.Subject, shown.URL = "", "Data change", datachange.Path+"/"+e.Name
	case e.Type == "grant":
		shown.Kind = "app"
	case e.Type == "setting" && e.Name == "timezone":
		shown.Subject = "Time zone"
	}
	w.detail(&shown)
	shown.Subject, shown.Says = wording.Visible(shown.Subject), wording.Visible(shown.Says)
	return shown
}

func (w auditWords) detail(e *shownEvent) {
	switch e.Action {
	case audit.DraftWrite, audit.DraftDiscard:
		e.Says = when(!strings.HasPrefix(e.Detail, "revision "), e.Detail)
	case audit.RecordUpdate:
		e.Says = listOf(strings.Split(e.Detail, ", "), func(name string) string {
			return when(name != "", plain.Subject{Catalog: w.snapshot.Live, Object: e.Type}.Field(name))
		})
	case audit.ApprovalDecide:
		if m := decisionDetail.FindStringSubmatch(e.Detail); m != nil {
			e.Says = cmp.Or(decisions[m[1]], m[1]) + " at " + w.step(e.Name, m[2]) + prefixed(" for ", w.record(m[3], m[4]))
		}
	case audit.ActionRun, audit.ActionResume, audit.RunSignal, audit.RunCancel:
		if m := runDetail.FindStringSubmatch(e.Detail); m != nil {
			e.Says, e.URL = m[1]+prefixed(" on ", w.record(m[2], m[3])), prefixed("/console/app/runs/", m[4])
			if e.Type == string(metadata.TypeAction) {
				e.Subject = cmp.Or(action.Label(w.snapshot.Live, m[2], e.Name), e.Subject)
			}
		}
	case audit.KeyCreate, audit.KeyRevoke, audit.GrantCreate, audit.GrantRevoke:
		if m := credentialID.FindStringSubmatch(e.Detail); m != nil {
			e.Says = e.Detail[len(m[0]):] + prefixed("of ", w.emails[m[1]])
		}
	case audit.UserCreate, audit.UserUpdate, audit.PackageCreate, audit.PackageUpdate:
		e.Says = assigned.ReplaceAllStringFunc(plainDetails.Replace(e.Detail), func(text string) string {
			m, itemType := assigned.FindStringSubmatch(text), metadata.TypePermission
			switch m[1] {
			case "manager":
				return "manager " + cmp.Or(w.emails[m[2]], "nobody")
			case "positions":
				itemType = metadata.TypePosition
			}
			return m[1] + " (" + cmp.Or(listOf(strings.Fields(m[2]), func(name string) string { return w.label(itemType, name) }), "none") + ")"
		})
	}
}

func (w auditWords) label(t metadata.Type, name string) string {
	return labelled(metadata.Key{Type: t, Name: name}, w.snapshot.SubjectLabel(string(t), name)).Label
}

func (w auditWords) step(flowName, id string) string {
	var label string
	if plan := w.snapshot.Live.Flow(flowName); plan != nil && plan.Node(id) != nil {
		label = plan.Node(id).Label
	}
	return plain.Label(label, id)
}

func (w auditWords) record(object, id string) string {
	if id == "" {
		return ""
	}
	return w.label(metadata.TypeObject, object) + " " + w.title(object, id)
}

// title returns a record's title. It returns "" if id is empty, as in an event about several records.
func (w auditWords) title(object, id string) string {
	if id == "" {
		return ""
	}
	record, err := w.data.Get(object, id)
	if err != nil {
		return "(no longer there)"
	}
	title := string(record.AppendText(nil, w.data.Catalog.Objects().Object(object).TitleField().Name))
	if title == "" || title == id {
		return "(no title)"
	}
	return problem.Shorten(title, 120)
}
