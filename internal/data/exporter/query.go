package exporter

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// An export's link is LinkPath and a token, whose subject is the Query.
const (
	LinkPath    = "/api/v1/sheet-links/"
	LinkPurpose = "export"
)

// maxLinkedBytes keeps a link within the 8 KB that proxies allow an address.
const maxLinkedBytes = 5000

// Query is the arguments of export_records.
type Query struct {
	ObjectName string          `json:"objectName" jsonschema:"required"`
	Format     sheet.Format    `json:"format,omitzero" jsonschema:"enum=csv,enum=xlsx"`
	Where      shape.Object    `json:"where,omitzero"`
	Fields     []string        `json:"fields,omitzero"`
	OrderBy    []records.Order `json:"orderBy,omitzero" jsonschema:"maxItems=20"`
	Timezone   string          `json:"timezone,omitzero"`
}

// Query returns the records of a query of the data API as a sheet, by default CSV.
func (s *Service) Query(ctx context.Context, p *auth.Principal, in Query) (out *Sheet, err error) {
	err = s.records.Read(ctx, p, false, func(session *records.Session) error {
		if err := session.RequireQuery(in.ObjectName, in.Fields, in.OrderBy); err != nil {
			return err
		}
		if in.Timezone != "" {
			var ok bool
			if session.Viewer, ok = value.Zone(in.Timezone); !ok {
				return problem.Refuse(problem.Invalid, "timezone", `%s is not a time zone; give an IANA name such as "Europe/Berlin"`, problem.Quote(in.Timezone))
			}
		}
		where, err := session.ParseWhere(in.ObjectName, in.Where)
		if err == nil {
			out, err = s.Select(ctx, session, Selection{Object: in.ObjectName, Format: cmp.Or(in.Format, sheet.CSV), Where: where, OrderBy: in.OrderBy, Fields: in.Fields, forAPI: true})
		}
		return err
	})
	return out, err
}

// Link is the answer of export_records.
type Link struct {
	URL  string `json:"url"`
	Rows int    `json:"rows"`
}

// Link checks a query, and returns a short-lived address that runs it as p. Nothing is stored.
func (s *Service) Link(ctx context.Context, p *auth.Principal, in Query) (*Link, error) {
	checked, err := s.Query(ctx, p, in)
	if err != nil {
		return nil, err
	}
	subject, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	if len(subject) > maxLinkedBytes {
		return nil, problem.Refuse(problem.TooLarge, "", "a link holds %d bytes of arguments, and these have %d; select the records by a shorter filter, or name fewer fields", maxLinkedBytes, len(subject))
	}
	return &Link{URL: s.publicURL + LinkPath + s.access.Link(p, LinkPurpose, string(subject)), Rows: checked.Rows}, nil
}

// Linked returns the sheet of a link. p and subject come from following it.
func (s *Service) Linked(ctx context.Context, p *auth.Principal, subject string) (*Sheet, error) {
	var in Query
	if err := json.Unmarshal([]byte(subject), &in); err != nil {
		return nil, err
	}
	return s.Query(ctx, p, in)
}
