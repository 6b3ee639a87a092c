package flow

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// These bound the work of Failing, which every agent's first call does.
const (
	maxFailingFlows = 10
	maxFlowsRead    = 100
	maxFailuresRead = 100
	// failingFor is how long a failure is mentioned.
	failingFor = 7 * 24 * time.Hour
)

// FailingFlow is a published flow whose runs have failed lately, and have not been retried or dismissed.
type FailingFlow struct {
	Flow string `json:"flow"`
	// Failed counts those runs, up to 100. RunID, FailedAt and Error are those of the newest.
	Failed   int       `json:"failed"`
	RunID    string    `json:"runId"`
	FailedAt time.Time `json:"failedAt"`
	Error    string    `json:"error"`
	// ChangedSince is set if another version of the flow has been published since.
	ChangedSince bool `json:"changedSince,omitzero"`
	// RetryURL is where an admin retries the runs.
	RetryURL string `json:"retryUrl"`
}

// Failing returns some of the failing flows, counting only the runs that p may see.
func (s *Service) Failing(tx store.Reader, live *catalog.Catalog, p *auth.Principal) (list []FailingFlow, err error) {
	v, rest := viewer{p, s.txn.Reading(tx, live, p)}, store.Prefix(failures.Key())
	rest.Expect = 1
	for read := 0; read < maxFlowsRead && len(list) < maxFailingFlows; read++ {
		var flow string
		err := tx.Scan(rest, func(key, _ []byte) bool {
			flow = string(splitKey(key[len(failures):])[0])
			return false
		})
		if flow == "" || err != nil {
			return list, err
		}
		rest.Start = store.Prefix(failures.Key(flow)).End
		found, err := v.failing(flow, s.now().Add(-failingFor))
		if err != nil {
			return nil, err
		} else if found.Failed > 0 {
			found.RetryURL = s.cfg.PublicURL + failedRunsPath(flow)
			list = append(list, found)
		}
	}
	return list, nil
}

func (v viewer) failing(flow string, since time.Time) (FailingFlow, error) {
	found, item := FailingFlow{Flow: flow}, v.data.Live.Get(flowKey(flow))
	if item == nil {
		return found, nil
	}
	newest := store.Prefix(failures.Key(flow))
	newest.Reverse, newest.Expect = true, maxFailuresRead
	var ids []string
	failed := map[string]failedRun{}
	err := scanFailures(v.data.Tx, flow, newest, func(id string, f *failedRun) bool {
		ids, failed[id] = append(ids, id), *f
		return len(ids) < maxFailuresRead
	})
	for _, id := range ids {
		if f := failed[id]; f.At.Before(since) {
			continue
		} else if found.Failed == 0 || !v.IsAdmin() {
			e, readErr := findEntry(v.data.Tx, id)
			if err = cmp.Or(err, readErr); e == nil || !v.maySee(e) {
				continue
			}
			if found.Failed == 0 {
				found.RunID, found.FailedAt, found.Error, found.ChangedSince = id, f.At, problem.Shorten(v.show(e).Error, 400), f.Version != digestOf(item)
			}
		}
		found.Failed++
	}
	return found, err
}
