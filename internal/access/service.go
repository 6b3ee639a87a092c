// Package access knows who is calling and what they may do.
package access

import (
	"time"

	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/store"
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct{}

// Service is the package's entry point.
type Service struct{}

// New returns the service.
func New(db store.Store, catalogs *catalogstore.Cache, now func() time.Time, cfg Config) *Service {
	return &Service{}
}
