// Package flow runs published flows and actions, and tries out drafted ones.
package flow

import (
	"time"

	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct{}

// Service is the package's entry point.
type Service struct{}

// New returns the service.
func New(db store.Store, catalogs *catalogstore.Cache, data *records.Service, now func() time.Time, cfg Config) *Service {
	return &Service{}
}
