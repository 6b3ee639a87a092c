package importer

import (
	"cmp"
	"context"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Description is the answer of describe_file.
type Description struct {
	Name      string    `json:"name"`
	Sheet     string    `json:"sheet,omitzero"`
	Sheets    []string  `json:"sheets,omitzero"`
	HeaderRow int       `json:"headerRow"`
	Rows      int       `json:"rows"`
	Columns   []Profile `json:"columns"`
	// Questions are those that an import of these columns, as these types, would ask.
	Questions []string `json:"questions,omitzero"`
}

// Profile is what all the cells of a column have in common.
type Profile struct {
	Header string `json:"header"`
	// Type is the narrowest field type that holds every cell.
	Type    metadata.FieldType `json:"type"`
	Samples []string           `json:"samples"`
	Empty   int                `json:"empty,omitzero"`
	// Unique is set if no two rows have the same value, and none is empty.
	Unique bool `json:"unique,omitzero"`
	// Options are all the different values of a select.
	Options []string `json:"options,omitzero"`
	// Currency is the sign or code that stands beside the amounts.
	Currency string `json:"currency,omitzero"`

	// fits are all the types besides text that hold every cell.
	fits []metadata.FieldType
}

// Describe reads a whole file, and says what its columns hold.
func (s *Service) Describe(ctx context.Context, p *auth.Principal, source Source) (*Description, error) {
	t, err := s.open(ctx, p, source, nil)
	if err != nil {
		return nil, err
	}
	defer t.close()
	d := &Description{Name: t.content.Name, Sheet: t.file.Sheet, Sheets: t.file.Sheets, HeaderRow: t.HeaderRow}
	columns := make([]profiler, len(t.Header))
	for i, header := range t.Header {
		columns[i] = profiler{Profile: Profile{Header: header, Samples: []string{}}, fitting: slices.Clone(cellTypes)}
	}
	err = t.eachWithAsides(ctx, func(row sheet.Row, what aside) error {
		if what == "" {
			d.Rows++
			for i := range columns {
				columns[i].note(row.Number, row.Cell(i))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	var seen evidence
	for i := range columns {
		if c := &columns[i]; c.Header != "" && c.Header != reasonHeader {
			c.finish(d.Rows, &seen)
			d.Columns = append(d.Columns, c.Profile)
		}
	}
	_, open := seen.settle()
	for _, q := range open {
		d.Questions = append(d.Questions, q.problem().String())
	}
	return d, nil
}

// cellType is a field type, with a test of whether a cell can be one of its values.
type cellType struct {
	metadata.FieldType
	fits func(text string) bool
}

// cellTypes are in the order of preference. What fits none of them is text.
var cellTypes = []cellType{
	{metadata.FieldNumber, func(text string) bool { n, ok := amount(text); return ok && !n.Percent && n.Currency == "" }},
	{metadata.FieldPercent, func(text string) bool { n, ok := amount(text); return ok && n.Percent }},
	{metadata.FieldCurrency, func(text string) bool { n, ok := amount(text); return ok && !n.Percent }},
	{metadata.FieldBoolean, isYesOrNo},
	{metadata.FieldDate, func(text string) bool { m, ok := moment(text); return ok && m.Clock.Equal(value.DayOf(m.Clock)) }},
	{metadata.FieldDateTime, func(text string) bool { _, ok := moment(text); return ok }},
	{"time", func(text string) bool {
		_, err := notation.ReadClock(text)
		return err == nil && strings.Contains(text, ":")
	}},
	{metadata.FieldEmail, func(text string) bool { return metadata.HasFormat(text, "email") }},
	{metadata.FieldURL, func(text string) bool { return strings.HasPrefix(text, "http") && metadata.HasFormat(text, "url") }},
}

// likeCode matches digits that name something rather than count it: 0123, a phone number, or a long id.
var likeCode = regexp.MustCompile(`^(0\d|\+\d[\d ]{6,}$|\d{16,}$)`)

func amount(text string) (notation.Number, bool) {
	n, err := notation.ReadNumber(text, notation.Conventions{})
	if err != nil && isReadable(err) {
		n, err = notation.ReadNumber(text, notation.Conventions{Decimal: "."})
	}
	return n, err == nil && !likeCode.MatchString(text)
}

// isYesOrNo passes over single letters, which are more often grades or codes.
func isYesOrNo(text string) bool {
	_, err := notation.ReadBool(text)
	return err == nil && (len(text) > 1 || strings.ContainsAny(text, "yYnNxX01"))
}

var likeVersion = regexp.MustCompile(`^\d\.\d\d?\.\d\d$`)

func moment(text string) (notation.Moment, bool) {
	m, err := notation.ReadMoment(text, notation.Conventions{DateOrder: cmp.Or(notation.DateOrderOf(text), notation.DayFirst), Century: 2000})
	return m, err == nil && !likeVersion.MatchString(text) && m.Clock.Year() >= 1000
}

const (
	// maxOptions is the most different values, and maxOptionBytes the longest, of a column that looks like a select.
	maxOptions     = 20
	maxOptionBytes = 40
	// maxLineBytes is the longest text that is taken for one line.
	maxLineBytes = 200
)

// profiler gathers a Profile, in eight bytes a row at most.
type profiler struct {
	Profile
	fitting []cellType
	// values are the first different ones, and keys their folded forms.
	values, keys []string
	// hashes are those of every value, until one is seen twice.
	hashes             []uint64
	repeats, isLong    bool
	longest            int
	ofDates, ofNumbers evidence
}

var hashSeed = maphash.MakeSeed()

func (c *profiler) note(row int, cell sheet.Cell) {
	if cell.IsEmpty() || cell.Kind == sheet.Error {
		c.Empty++
		return
	}
	text := strings.TrimSpace(shown(cell))
	c.Samples = addSample(c.Samples, cell)
	c.longest, c.isLong = max(c.longest, len(text)), c.isLong || len(text) > maxLineBytes || strings.Contains(text, "\n")
	key := collation.Name(text)
	switch {
	case slices.Contains(c.keys, key):
		c.repeats, c.hashes = true, nil
		return
	case len(c.keys) <= maxOptions:
		c.values, c.keys = append(c.values, text), append(c.keys, key)
	}
	if !c.repeats {
		c.hashes = append(c.hashes, maphash.String(hashSeed, key))
	}
	c.fitting = slices.DeleteFunc(c.fitting, func(t cellType) bool { return !t.fits(text) })
	if c.could(metadata.FieldDateTime) {
		c.ofDates.note(metadata.KindDate, c.Header, row, cell)
	}
	if c.could(metadata.FieldCurrency) || c.could(metadata.FieldPercent) {
		c.ofNumbers.note(metadata.KindNumber, c.Header, row, cell)
	}
	if c.could(metadata.FieldCurrency) && !c.could(metadata.FieldNumber) {
		n, _ := amount(text) // it fits
		if c.Currency = cmp.Or(c.Currency, n.Currency); n.Currency != "" && n.Currency != c.Currency {
			c.fitting, c.Currency = nil, "" // one field would lose which amount is in which currency
		}
	}
}

func (c *profiler) could(fieldType metadata.FieldType) bool {
	return slices.ContainsFunc(c.fitting, func(t cellType) bool { return t.FieldType == fieldType })
}

// finish completes the Profile, and adds to seen what the column shows of the file's conventions.
func (c *profiler) finish(rows int, seen *evidence) {
	filled := rows - c.Empty
	slices.Sort(c.hashes)
	c.Unique = rows > 1 && len(slices.Compact(c.hashes)) == rows
	for _, t := range c.fitting {
		c.fits = append(c.fits, t.FieldType)
	}
	switch {
	case filled > 0 && len(c.fits) > 0:
		c.Type = c.fits[0]
	case c.isLong:
		c.Type = "textarea"
	case len(c.values) > 1 && len(c.values) <= maxOptions && len(c.values)*2 <= filled && c.longest <= maxOptionBytes:
		c.Type, c.Options = metadata.FieldSelect, c.values
	default:
		c.Type = metadata.FieldText
	}
	if c.Type != metadata.FieldCurrency {
		c.Currency = ""
	}
	if kind := c.Type.Info().Kind; kind.IsDated() {
		seen.merge(c.ofDates)
	} else if kind == metadata.KindNumber {
		seen.merge(c.ofNumbers)
	}
}
