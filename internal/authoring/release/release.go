// Package release is the gate: a person reviews drafts, publishes them as a release, and rolls releases back.
package release

import (
	"sync"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/impact"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/store"
)

const (
	counterSpace store.Space = "dn" // -> counters
	releaseSpace store.Space = "dr" // release -> Release
	versionSpace store.Space = "dv" // release, type, name -> storedChange
	historySpace store.Space = "dh" // type, name, release -> nothing
	lastKeySpace store.Space = "dk" // id of a deleted object -> its last field key
	proofSpace   store.Space = "dP" // release -> auth.Proof
)

// Service reviews drafts, and makes and undoes releases.
type Service struct {
	base     *authoring.Base
	drafts   *draft.Service
	data     *records.Service
	flows    *flow.Service
	evidence *impact.Service

	// releasing serializes this node's releases, so only another node can change the live catalog while one is being
	// prepared.
	releasing sync.Mutex
}

// New returns the service.
func New(base *authoring.Base, drafts *draft.Service, data *records.Service, flows *flow.Service, evidence *impact.Service) *Service {
	return &Service{base: base, drafts: drafts, data: data, flows: flows, evidence: evidence}
}
