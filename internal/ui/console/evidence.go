package console

import (
	"cmp"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/draftgate/draftgate/internal/authoring/impact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const evidencePath = "/console/evidence"

// evidenceView is what some drafts would have done.
type evidenceView struct {
	Days, Replayed int
	Flows          []flowEvidence
	Rules          []ruleEvidence
	Access         []accessEvidence
	LeftOut        []string
	// Tried is set if the drafts have anything to replay.
	Tried bool
}

// phrase is a sentence, or a part of one, with its figure in bold.
type phrase struct{ Before, Figure, After string }

type flowEvidence struct {
	Label   string
	Phrases []phrase
	Fails   bool
	Samples []shownSample
	Picture template.HTML
}

type ruleEvidence struct {
	Subject, Refused string
	Samples          []shownSample
}

type shownSample struct {
	Time                             time.Time
	Title, URL, Outcome, Error, Path string
}

// evidenceURL is the address of the evidence for some drafts, or "" if there can be none.
func evidenceURL(live *catalog.Catalog, drafts []itemName) string {
	query := url.Values{}
	for _, draft := range drafts {
		if key := (metadata.Key{Type: draft.Type, Name: draft.Name}); impact.IsRelevant(key) || key.Type == metadata.TypeCapability {
			query.Add("draft", key.String())
		}
	}
	return when(len(query) > 0 && live.Len() > 0, evidencePath+"?"+query.Encode())
}

func evidenceInput(r *page.Request) (in impact.Input) {
	for _, draft := range r.URL.Query()["draft"] {
		itemType, name, _ := strings.Cut(draft, "/")
		in.Drafts = append(in.Drafts, metadata.Key{Type: metadata.Type(itemType), Name: name})
	}
	return in
}

// about returns an address under evidencePath that is about the same drafts as the request.
func about(r *page.Request, path string, more url.Values) string {
	more["draft"] = r.URL.Query()["draft"]
	return evidencePath + path + "?" + more.Encode()
}

// evidencePage shows the evidence on a page of its own or, for the review page's script, alone.
func (c *Console) evidencePage(r *page.Request) error {
	e, err := c.app.Impact.Preview(r.Context(), r.Principal, evidenceInput(r))
	if err != nil {
		return err
	}
	view := evidenceView{Days: e.Days, Replayed: e.Replayed, Tried: e.Replayed > 0}
	for _, note := range e.LeftOut {
		view.LeftOut = append(view.LeftOut, note.Person)
	}
	err = c.app.Records.Read(r.Context(), r.Principal, false, func(data *records.Session) (err error) {
		view.Flows, view.Rules = flowsInEvidence(r, data, e), rulesInEvidence(data, e)
		view.Access, err = accessInEvidence(r, data, e)
		return err
	})
	if err != nil {
		return err
	}
	if !r.URL.Query().Has("alone") {
		return pages.Render(r, page.Page{Template: "evidence", Title: "Evidence", Section: reviewPath, Data: view})
	}
	html, err := pages.Fragment("evidence", "evidence", view)
	if err == nil {
		r.W.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(r.W, string(r.InZone(html))) // fails only when the browser has gone
	}
	return err
}

// many writes a count with its noun, as in 1,204 mails.
func many(n int, one, several string) string {
	if n == 1 {
		several = one
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, several)
}

func flowsInEvidence(r *page.Request, data *records.Session, e *impact.Evidence) (flows []flowEvidence) {
	for _, change := range e.Flows {
		key := metadata.Key{Type: metadata.TypeFlow, Name: change.Flow}
		shown := flowEvidence{Label: nameOf(key, e.Next, e.Live).Label, Phrases: flowPhrases(change), Fails: change.Drafted.Failed > change.Live.Failed}
		if e.Next.Flow(change.Flow) != nil {
			shown.Picture = countedPicture(e.Next, change.Flow, e.Moves)
		}
		for _, sample := range change.Samples {
			s := showSample(data, sample)
			s.Outcome, s.Error = outcomeInWords[sample.Drafted], sample.Error
			if sample.Path != nil {
				s.Path = about(r, "/path/"+change.Flow, url.Values{"step": sample.Path, "failed": {sample.FailedAt}})
			}
			shown.Samples = append(shown.Samples, s)
		}
		flows = append(flows, shown)
	}
	return flows
}

var outcomeInWords = map[flow.Status]string{
	"": "would not have run", flow.Completed: "would have run", flow.Failed: "would have failed",
	flow.Refused: "would have been refused", flow.Waiting: "would have waited for someone",
}

// flowPhrases continue a sentence that begins with the flow's name.
func flowPhrases(change *impact.FlowChange) []phrase {
	was, is := change.Live, change.Drafted
	phrases := []phrase{{"would have run ", many(is.Runs, "time", "times"), ", as it does now"}}
	if is.Runs != was.Runs {
		phrases[0] = phrase{Before: "would have run ", Figure: many(is.Runs, "time", "times") + " instead of " + strings.TrimSpace(many(was.Runs, "", ""))}
	}
	for _, kind := range []struct {
		more               int
		verb, one, several string
	}{
		{is.Notifications - was.Notifications, "sent", "notification", "notifications"},
		{is.Calls - was.Calls, "made", "outside call", "outside calls"},
		{is.Writes - was.Writes, "made", "change to records", "changes to records"},
		{is.Approvals - was.Approvals, "asked for", "approval", "approvals"},
		{is.Refused - was.Refused, "refused", "save", "saves"},
	} {
		if than := cmp.Or(when(kind.more > 0, "more "), "fewer "); kind.more != 0 {
			phrases = append(phrases, phrase{Before: ", and " + kind.verb + " ", Figure: many(max(kind.more, -kind.more), than+kind.one, than+kind.several)})
		}
	}
	if was == is {
		phrases = append(phrases, phrase{Before: ", but written or sent something else ", Figure: many(change.Differing, "time", "times")})
	}
	if is.Failed > 0 || was.Failed > 0 {
		phrases = append(phrases, phrase{". ", many(is.Failed, "run", "runs"), " would have failed" + when(was.Failed > 0, ", against "+many(was.Failed, "now", "now"))})
	}
	return phrases
}

func rulesInEvidence(data *records.Session, e *impact.Evidence) (rules []ruleEvidence) {
	for _, change := range e.Rules {
		object, subject := e.Next.Objects().Object(change.Object), "The rule “"+plain.Name(change.Rule)+"”"
		if change.IsField {
			subject = "The field " + object.Field(change.Rule).Label.Or(plain.Name(change.Rule))
		}
		shown := ruleEvidence{Subject: subject + " of " + plain.Item(e.Next, metadata.TypeObject, change.Object), Refused: many(change.Refused, "save", "saves")}
		for _, sample := range change.Samples {
			shown.Samples = append(shown.Samples, showSample(data, sample))
		}
		rules = append(rules, shown)
	}
	return rules
}

func showSample(data *records.Session, sample impact.Sample) shownSample {
	shown := shownSample{Time: sample.Time, Title: "On its schedule"}
	if sample.RecordID == "" {
		return shown
	}
	shown.Title = "A record that is not there now"
	if record, err := data.Get(sample.Object, sample.RecordID); err == nil {
		shown.Title, shown.URL = linkTo(data.Catalog.Objects().Object(sample.Object), record)
	}
	return shown
}

func linkTo(object *metadata.Object, record *records.Record) (title, address string) {
	name, _ := record.Field(object.TitleField().Name)
	return problem.Shorten(cmp.Or(value.Text(name), "Untitled"), 80), "/console/app/objects/" + object.Name + "/" + record.ID()
}

// pathPage draws one replayed run, whose steps are in the address, on the drafted flow.
func (c *Console) pathPage(r *page.Request) error {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	key, query := metadata.Key{Type: metadata.TypeFlow, Name: r.PathValue("flow")}, r.URL.Query()
	view := snapshot.DraftView()
	if !slices.Contains(evidenceInput(r).Drafts, key) && query.Has("draft") {
		view = snapshot.Live
	}
	if view.Flow(key.Name) == nil {
		return problem.Refuse(problem.NotFound, "", "the flow has changed; open the review again")
	}
	run := &flow.DryRun{Path: query["step"], Setbacks: []flow.Setback{{Node: query.Get("failed"), Status: flow.Failed}}}
	return pages.Render(r, page.Page{Template: "evidence_path", Title: "A replayed run", Section: reviewPath, Data: struct {
		Label   string
		Picture template.HTML
	}{nameOf(key, view).Label, flowPicture(view, key.Name, nil, run)}})
}
