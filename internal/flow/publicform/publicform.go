// Package publicform takes what strangers send through public forms. Each is a guest, who creates one record with
// the fields that the form lists, and learns nothing of what is stored.
package publicform

import (
	"bytes"
	"context"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Service is the package's entry point.
type Service struct {
	db       store.Store
	catalogs *catalogs.Cache
	data     *records.Service
	files    *files.Service
	ids      timeid.Source
	// senders and uploaders are by network, and forms by link. Uploaders count files and their MiB.
	senders, uploaders, forms *limits
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, uploads *files.Service, now func() time.Time) *Service {
	return &Service{
		db: db, catalogs: catalogs, data: data, files: uploads,
		senders: newLimits(20, 30*time.Second, now), uploaders: newLimits(60, time.Minute, now), forms: newLimits(500, 5*time.Second, now),
	}
}

// Form is a published public form.
type Form struct {
	*compile.CompiledForm
	// Object is the object whose records it creates, and Key the form's key in that object's view.
	Object *catalog.Object
	Key    string
}

var errNoForm = problem.Refuse(problem.NotFound, "", "there is no form at this address; it may have been closed")

// Published returns the public forms of a catalog, by their links.
func Published(live *catalog.Catalog) map[string]*Form {
	type key struct{}
	return catalog.Memo(live, key{}, func() map[string]*Form {
		forms := map[string]*Form{}
		for name := range live.Names(metadata.TypeView) {
			key := metadata.Key{Type: metadata.TypeView, Name: name}
			if item, _ := live.Item(key); !bytes.Contains(item.Raw, []byte("sharing")) || len(live.Get(key).Errors) > 0 {
				continue // the first test spares checking the other views
			}
			_, view := catalog.Lookup[metadata.View, compile.CompiledView](live, key.Type, name)
			for formKey, form := range view.Forms {
				if form.IsPublic() {
					forms[form.Sharing.PublicLink] = &Form{CompiledForm: form, Object: live.Object(name), Key: formKey}
				}
			}
		}
		return forms
	})
}

// enter returns the form at a link, and a session of its guest.
func (s *Service) enter(tx store.Writer, link string) (*Form, *records.Session, error) {
	live, err := s.catalogs.Live(tx)
	if err != nil {
		return nil, nil, err
	}
	form := Published(live)[link]
	if form == nil {
		return nil, nil, errNoForm
	}
	return form, s.data.Session(tx, live, live, records.Actor{User: auth.Guest(form.Object.Name, link)}), nil
}

// Open calls show with the form at a link, in a read transaction of its guest.
func (s *Service) Open(ctx context.Context, link string, show func(*Form, *records.Session) error) error {
	return s.db.View(ctx, func(tx store.Reader) error {
		form, guest, err := s.enter(store.NewOverlay(tx), link)
		if err != nil {
			return err
		}
		return show(form, guest)
	})
}
