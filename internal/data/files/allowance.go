package files

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// An upload changes nothing live, so any agent may make one. The allowance keeps it from filling the disk.
const defaultAllowance = 10 << 30

// guestAllowance is shared by all guests, whose user's id is empty.
const guestAllowance = 2 << 30

// unusedBytes is the size of a user's uploads that no record has held yet.
func unusedBytes(tx store.Reader, userID string) (int64, error) {
	size, err := store.GetJSON[int64](tx, unused.Key(userID))
	if size == nil {
		return 0, err
	}
	return *size, nil
}

func addUnused(tx store.Writer, userID string, more int64) error {
	size, err := unusedBytes(tx, userID)
	if size += more; size <= 0 || err != nil {
		tx.Delete(unused.Key(userID))
		return err
	}
	return store.PutJSON(tx, unused.Key(userID), size)
}

func (s *Service) checkAllowance(tx store.Reader, p *auth.Principal) error {
	size, err := unusedBytes(tx, p.User.ID)
	if p.IsGuest() && size >= min(guestAllowance, int64(s.cfg.Allowance)) {
		return problem.Refuse(problem.RateLimited, "", "no more files can be taken just now; try again in an hour")
	}
	if size >= int64(s.cfg.Allowance) {
		return problem.Refuse(problem.TooLarge, "", "your uploads that are in no record have reached the limit of %s; put them into records, or wait until they run out after 7 days", s.cfg.Allowance)
	}
	return err
}
