package records

import (
	"slices"
	"sync"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// users is sys_user, whose records are made from the accounts when they are read.
var users = sync.OnceValue(func() *object {
	o := newObject(metadata.SysUser, &compile.CompiledObject{}, &catalog.Layout{Keys: map[string]uint32{"name": 1, "email": 2, "manager": 3}})
	// Users are never written as records, so nothing follows from a change to one.
	o.usage = func() *usage { return new(usage) }
	return o
})

func (o *object) isUsers() bool { return o.def == metadata.SysUser }

func userRecord(user *auth.User) codec.Record {
	fields, record := users().byName, codec.Edit(nil, 3)
	record.Set(fields["name"].slot, codec.Text(user.DisplayName()))
	record.Set(fields["email"].slot, codec.Text(user.Email))
	if user.Manager != "" {
		record.Set(fields["manager"].slot, codec.Text(user.Manager))
	}
	return record.Record()
}

func userRow(tx store.Reader, id string) (query.Row, error) {
	user, err := auth.UserByID(tx, id)
	if user == nil {
		return query.Row{}, err
	}
	return query.NewRow(id, userRecord(user)), err
}

// allUsers returns a store that holds the records of sys_user.
func allUsers(tx store.Reader) (store.Reader, error) {
	all, err := auth.AllUsers(tx)
	records := store.NewOverlay(store.Empty)
	for _, user := range all {
		users().table.Write(records, user.ID, nil, userRecord(user))
	}
	return records, err
}

// usersByID is allUsers for some of them.
func usersByID(tx store.Reader, ids []string) (store.Reader, error) {
	records := store.NewOverlay(store.Empty)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		row, err := userRow(tx, id)
		if err != nil {
			return nil, err
		}
		if row.Data != nil {
			users().table.Write(records, id, nil, row.Data)
		}
	}
	return records, nil
}
