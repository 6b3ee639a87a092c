package history

import (
	"context"
	"errors"
)

// Finish does the work that Run would.
func (s *Service) Finish(ctx context.Context) error {
	return errors.Join(s.erasures.Drain(ctx), s.purges.Drain(ctx))
}
