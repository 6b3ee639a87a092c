package flow

import (
	"fmt"
	"net/url"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Admins are told at once when a version of a flow first fails. That queues a digest of the later failures, which
// repeats until a day has had none. While it is queued, a failure only reads it, so writers do not meet.
const (
	firstDigestAfter = time.Hour
	digestEvery      = 24 * time.Hour
)

const runsPath = "/console/app/runs"

func failedRunsPath(flow string) string {
	return runsPath + "?" + url.Values{"flow": {flow}, "status": {string(Failed)}}.Encode()
}

// failedRun is a failure that has not been retried or dismissed.
type failedRun struct {
	At time.Time `json:"at"`
	// Version is the digest of the flow that was published then.
	Version string `json:"version"`
	// InAll is set if RetryAll takes the run.
	InAll bool `json:"inAll,omitzero"`
}

// scanFailures visits a range of a flow's failures, by their run's id, until visit returns false.
func scanFailures(tx store.Reader, flow string, keys store.Range, visit func(id string, f *failedRun) bool) error {
	prefix := len(failures.Key(flow))
	return store.ScanJSON(tx, keys, func(key []byte, f *failedRun) bool { return visit(string(key[prefix:len(key)-1]), f) })
}

// noteFailure adds a run to its flow's failures, and tells the admins if it is the first.
func (s *Service) noteFailure(tx store.Writer, live *catalog.Catalog, e *entry, inAll bool) error {
	item := live.Get(flowKey(e.Flow))
	if item == nil {
		return nil
	}
	f := failedRun{At: s.now().UTC(), Version: digestOf(item), InAll: inAll}
	if err := store.PutJSON(tx, failures.Key(e.Flow, e.ID), f); err != nil {
		return err
	}
	digest := task{Kind: digestTask, Flow: e.Flow, Version: f.Version, Since: f.At, Last: e.ID, First: true}
	if queued, err := s.tasks.Get(tx, digest.digestID()); queued != nil || err != nil {
		return err
	}
	if err := s.tasks.Put(tx, digest.digestID(), f.At.Add(firstDigestAfter), digest); err != nil {
		return err
	}
	n := alertOf(live, e)
	if e.Retryable {
		n.Message += " Once the cause is mended, you can retry the run there."
	}
	n.Message += " Further failures of this flow will come in a digest."
	return s.tellAdmins(tx, n)
}

func (t task) digestID() string { return digestTask + ":" + t.Flow + ":" + t.Version }

// alertOf words a failure. It leaves out the error, which may quote records.
func alertOf(live *catalog.Catalog, e *entry) notify.Notification {
	where := ""
	if label := e.failedLabel(); label != "" {
		where = " at “" + label + "”"
	}
	return notify.Notification{
		Flow: e.Flow, Severity: "warning", ActionURL: runsPath + "/" + e.ID, Title: "The flow " + flowTerm(live, e.Flow).Person + " could not finish",
		Message: "It failed" + where + ", so its remaining work was not done. The run's page says why.",
	}
}

func (s *Service) tellAdmins(tx store.Writer, n notify.Notification) error {
	admins, err := auth.UsersWithRole(tx, auth.Admin)
	for i := 0; i < len(admins) && err == nil; i++ {
		err = s.tell(tx, s.now(), admins[i], &n)
	}
	return err
}

// alertUser tells a run's user that it failed in the background. An admin learns of it as all admins do.
func (g *segment) alertUser() error {
	if g.user == nil || g.Indirect || g.user.IsAdmin() && !g.cancelled {
		return nil
	}
	n := alertOf(g.data.Catalog, &g.entry)
	return g.svc.tell(g.base, g.data.Now, g.user.User, &n)
}

// sendDigest tells the admins how many runs have failed since they were last told, and are still failed.
func (s *Service) sendDigest(data *records.Session, t task) error {
	count := 0
	err := scanFailures(data.Tx, t.Flow, store.Prefix(failures.Key(t.Flow)), func(id string, f *failedRun) bool {
		if f.Version == t.Version && id != t.Last && !f.At.Before(t.Since) {
			count++
		}
		return true
	})
	if count > 0 && err == nil {
		err = s.tellAdmins(data.Tx, notify.Notification{
			Flow: t.Flow, Severity: "warning", ActionURL: failedRunsPath(t.Flow), Title: "The flow " + flowTerm(data.Catalog, t.Flow).Person + " keeps failing",
			Message: fmt.Sprintf("Runs that have failed since you were last told: %d. Once the cause is mended, you can retry them together.", count),
		})
	}
	if count == 0 && !t.First || err != nil {
		return err
	}
	t.Since, t.Last, t.First = data.Now, "", false
	return s.tasks.Put(data.Tx, t.digestID(), data.Now.Add(digestEvery), t)
}
