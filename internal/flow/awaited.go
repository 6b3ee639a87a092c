package flow

import (
	"context"
	"errors"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/store"
)

// What publishing asks of the engine, while no flow can run.

func (s *Service) Sample(context.Context, store.Reader, *catalog.Catalog, *catalog.Catalog, *access.Principal, string) (*Sampled, error) {
	return nil, errors.ErrUnsupported
}
func TestsTouching(*catalog.Catalog, []metadata.Key) []string                      { return nil }
func RunTests(context.Context, *catalog.Catalog, []string) []TestResult            { return nil }
func WaitingRuns(store.Reader, string) (int, error)                                { return 0, nil }
func (s *Service) CancelRuns(store.Writer, *catalog.Catalog, string, string) error { return nil }
func (s *Service) Published(store.Writer, *catalog.Catalog, []string) error        { return nil }
