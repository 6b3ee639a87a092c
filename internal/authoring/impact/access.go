package impact

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// linked returns the objects and flows that are joined to an item in either catalog, directly or not, with the item itself.
func (c *comparison) linked(start metadata.Key) []metadata.Key {
	found, queue := map[metadata.Key]bool{start: true}, []metadata.Key{start}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, in := range []*catalog.Catalog{c.Live, c.Next} {
			item, _ := in.Item(queue[0])
			for _, key := range slices.AppendSeq(slices.Clone(item.Uses), in.Dependents(queue[0])) {
				if (key.Type == metadata.TypeObject && key.Name != metadata.SysUserName || key.Type == metadata.TypeFlow) && !found[key] {
					found[key], queue = true, append(queue, key)
				}
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}

// objectsWithNewAccess names the objects to which someone's access may differ.
func (c *comparison) objectsWithNewAccess() []string {
	objects := map[string]bool{}
	for _, key := range c.changed {
		switch {
		case key.Type == metadata.TypePermission || key.Type == metadata.TypePosition:
			return slices.Collect(c.Live.Names(metadata.TypeObject))
		case key.Type == metadata.TypeFlow || key.Type == metadata.TypeObject && objects[key.Name]:
			continue
		}
		for _, other := range c.linked(key) {
			if other.Type == metadata.TypeObject {
				objects[other.Name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(objects))
}

func (c *comparison) compareAccess(ctx context.Context) error {
	objects := c.objectsWithNewAccess()
	if len(objects) == 0 {
		return nil
	}
	users, err := auth.AllUsers(c.stored.Tx)
	if err != nil {
		return err
	}
	users = slices.DeleteFunc(users, func(user *auth.User) bool { return user.Disabled })
	for _, object := range objects {
		changes, err := c.stored.CompareAccess(ctx, c.Next, object, users)
		if problem.CodeOf(err) == problem.Forbidden {
			c.leaveOut("access to some records was not counted, because you may not read all that decides it; an admin sees it")
		} else if err != nil {
			return err
		}
		c.Access = append(c.Access, changes...)
	}
	return nil
}

// Shifted is the first records that one user would gain and lose: to read, to edit and to delete.
type Shifted struct {
	User    *auth.User
	Object  *metadata.Object
	Records [3]records.Shift[[]*records.Record]
}

// ShiftedRecords shows which records are behind a user's counts of an object, up to limit of each.
func (s *Service) ShiftedRecords(ctx context.Context, p *auth.Principal, in Input, userID, object string, limit int) (*Shifted, error) {
	return read(ctx, s, p, func(tx store.Reader, snap *catalogs.Snapshot) (*Shifted, error) {
		_, c := s.compare(tx, snap, p, in)
		user, err := auth.UserByID(tx, userID)
		if c == nil || user == nil || !authoring.Known(snap, authoring.ObjectKey(object)) {
			return nil, cmp.Or(err, problem.Refuse(problem.NotFound, "", "the drafts or the users have changed; open the review again"))
		}
		shifted := &Shifted{User: user, Object: snap.Live.Objects().Object(object)}
		shifted.Records, err = c.stored.ShiftedRecords(c.Next, object, user, limit)
		return shifted, err
	})
}
