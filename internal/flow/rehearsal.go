package flow

import (
	"cmp"
	"net/url"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/records"
)

// hostOf returns "" for an address that cannot be read.
func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Host
	}
	return ""
}

// Rehearse implements datachange.Flows.
func (s *Service) Rehearse(data *records.Session) func(*datachange.Effects) {
	rec := &recorder{live: data.Live, ofWrites: true}
	data.Triggers = triggers{svc: s, dry: rec}
	return func(effects *datachange.Effects) {
		for _, run := range rec.runs {
			counts := effects.Of(run.Flow)
			if counts.Runs++; run.Status == Failed {
				counts.Failed++
				counts.FailedAt = cmp.Or(counts.FailedAt, run.FailedNode)
			}
		}
		for _, write := range rec.writes {
			effects.Of(write.Flow).Writes++
		}
		for _, effect := range rec.effects {
			switch counts := effects.Of(effect.Flow); effect.Type {
			case "notify":
				counts.Notifications++
			case "approval":
				counts.Approvals++
			case "http":
				counts.AddCall(hostOf(effect.URL))
			}
		}
		rec.rewind(mark{})
		rec.path = rec.path[:0]
	}
}
