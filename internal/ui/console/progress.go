package console

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/ui/page"
)

// buildProgress answers with the percentage of a release or a change of the time zone that is working
// through the records, and otherwise with nothing.
func (c *Console) buildProgress(r *page.Request) error {
	underWay, percent, err := c.app.Records.BuildProgress(r.Context())
	if err != nil {
		return err
	}
	r.W.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if underWay {
		_, _ = fmt.Fprint(r.W, percent) // nothing can be done for a browser that has gone
	}
	return nil
}
