package problem

import (
	"context"
	"errors"
	"log/slog"
)

// Public returns what a caller may learn of err. The text of an error that is
// no Refusal goes to the log alone.
func Public(ctx context.Context, err error) *Refusal {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		refusal = &Refusal{Code: Internal, Problems: List{New(Internal, "", "the server could not complete the request; try again, and if it persists see the server's log")}}
	}
	if (refusal.Code == Internal || refusal.Code == Unavailable) && ctx.Err() == nil {
		slog.ErrorContext(ctx, "request failed", "error", err)
	}
	return refusal
}
