package approval

import (
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/internal/txn"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Service lets people see and decide approvals.
type Service struct {
	txn  txn.Opener
	runs Runs
}

// Runs is what deciding an approval needs from the engine.
type Runs interface {
	// Questions returns the outputs that the request's node asks its approvers for.
	Questions(data *records.Session, a *Request) ([]question.Question, error)
	// Resume continues the run of a request that p's decision has settled.
	Resume(data *records.Session, p *auth.Principal, a *Request, decision string) (*Decided, error)
	// Remind reminds those for whom a request waits.
	Remind(data *records.Session, a *Request) error
	// TellOfHandOn tells a user that another has handed a request on to them.
	TellOfHandOn(data *records.Session, a *Request, by, to *auth.User, comment string) error
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, runs Runs) *Service {
	return &Service{txn: txn.Opener{DB: db, Catalogs: catalogs, Data: data}, runs: runs}
}
