package records

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const (
	convertedSamples = 5
	// listedFailures is how many different values that will not convert are named for each field.
	listedFailures = 20
	maxShownBytes  = 200
)

// ConversionReview is a conversion tried on all stored records, for a reader who may see what it is made from.
type ConversionReview struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	Label  string `json:"-"`
	// Changed counts the records whose value is written anew. Replaced counts those of them in which a fill takes the
	// place of a value, and Failed the records that block the release.
	Changed  int `json:"changed"`
	Replaced int `json:"replaced"`
	Failed   int `json:"failed"`

	Samples  []*ConvertedValue `json:"samples"`
	Failures []*ConvertedValue `json:"failures,omitzero"`
	// Unlisted counts the failed records whose values are not among Failures.
	Unlisted int `json:"unlisted,omitzero"`
	// Fix tells a person how to get past the failures.
	Fix string `json:"-"`
}

// ConvertedValue is a value before and after its conversion, as text, with the first record that holds it.
type ConvertedValue struct {
	RecordID string `json:"recordId"`
	Title    string `json:"-"`
	Before   string `json:"before"`
	After    string `json:"after,omitzero"`
	// Records and Problem are set for a value that will not convert.
	Records int          `json:"records,omitzero"`
	Problem problem.Term `json:"-"`
}

// Others counts the records besides the first that hold a value which will not convert.
func (v *ConvertedValue) Others() int { return v.Records - 1 }

// attempt tries a conversion on each record that a comparison scans.
type attempt struct {
	*converter
	ConversionReview
	// reader is nil unless the caller may be shown the values.
	reader *handle
}

// tryConversions has the comparison see the records as the release would write them. It reports false if p may not read
// all that this takes, since a fill can test for any value.
func (c *comparison) tryConversions(p *auth.Principal) (bool, error) {
	if c.before == nil || c.after == nil {
		return true, nil
	}
	for _, f := range c.after.fields {
		if err := c.compareTakenBack(f); err != nil {
			return false, err
		}
	}
	live := c.session.Live
	converters, err := c.session.unlimited().converters(c.after)
	if err != nil {
		return false, err
	}
	for _, converter := range converters {
		t := &attempt{converter: converter, ConversionReview: ConversionReview{Object: c.after.name, Field: converter.To.Name, Label: called(converter.to).Person}}
		reads := p.User.Rights(live).ReadsSources(live, converter.Conversion)
		if !reads && !p.IsAdmin() {
			return false, nil
		}
		if reads && p.Scopes.Has(auth.DataRead) {
			if t.reader, err = c.session.within(live).As(Actor{User: p}).open(c.after.name); err != nil {
				return false, err
			}
		}
		if t.numbering != nil {
			t.numbering.isTrial = true
		}
		c.attempts = append(c.attempts, t)
	}
	return true, nil
}

// convert returns a record as the release would write it, or false if one of its values will not convert.
func (c *comparison) convert(row query.Row) (_ query.Row, ok bool) {
	if len(c.attempts) == 0 {
		return row, true
	}
	record, ok := codec.Edit(row.Data, len(c.attempts)), true
	for _, t := range c.attempts {
		v, err := t.value(row)
		if failure, failed := errors.AsType[unconverted](err); failed {
			ok, err = false, t.noteFailure(row, failure)
		} else if err == nil {
			err = t.noteValue(row, v)
		}
		c.failure = cmp.Or(c.failure, err)
		record.Set(t.to.slot, v)
	}
	row.Data = record.Record()
	return row, ok
}

func (t *attempt) noteValue(row query.Row, v codec.Value) error {
	var old codec.Value
	if t.from != nil {
		old = t.source.record(row).value(t.from)
	}
	isSame := codec.Equal(old, v)
	if isMissing(old) && isMissing(v) || isSame && t.From.Kind() == t.To.Kind() {
		return nil
	}
	if t.Changed++; t.Computes() && !isMissing(old) && !isSame {
		t.Replaced++
	}
	// The first records may all be alike, so the search for different ones goes on for a while.
	if t.reader == nil || len(t.Samples) == convertedSamples || t.Changed > 100*convertedSamples {
		return nil
	}
	sample, err := t.sample(row)
	if err == nil {
		sample.After, err = t.shown(t.To, v)
	}
	if !slices.ContainsFunc(t.Samples, func(known *ConvertedValue) bool { return known.Before == sample.Before && known.After == sample.After }) {
		t.Samples = append(t.Samples, sample)
	}
	return err
}

func (t *attempt) noteFailure(row query.Row, failure unconverted) error {
	if t.Failed++; t.reader == nil {
		t.Unlisted++
		return nil
	}
	sample, err := t.sample(row)
	sample.Records, sample.Problem = 1, problem.WordsOf(failure.error)
	switch at := slices.IndexFunc(t.Failures, func(known *ConvertedValue) bool { return known.Before == sample.Before }); {
	case at >= 0:
		t.Failures[at].Records++
	case len(t.Failures) < listedFailures:
		t.Failures = append(t.Failures, sample)
	default:
		t.Unlisted++
	}
	return err
}

// sample shows what a record's new value is made from: its old value, or the fields that the fill reads.
func (t *attempt) sample(row query.Row) (*ConvertedValue, error) {
	sample := &ConvertedValue{RecordID: string(row.ID()), Title: problem.Shorten(t.titleOf(row), maxShownBytes)}
	var sources []*field
	if t.from != nil {
		sources = append(sources, t.from)
	}
	if t.Computes() {
		for _, name := range t.Fill.Program.Fields(t.source.name) {
			if f := t.source.byName[name]; f != t.from && !t.reader.hides(f) {
				sources = append(sources, f)
			}
		}
	}
	var texts []string
	for _, f := range sources {
		text, err := t.shown(f.Field, t.reader.record(row).value(f))
		if err != nil {
			return sample, err
		}
		if f != t.from && text != "" {
			text = called(f).Person + ": " + text
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	sample.Before = problem.Shorten(strings.Join(texts, "; "), maxShownBytes)
	return sample, nil
}

// titleOf names a record to the reader, by its kind if it has no title that they may see.
func (t *attempt) titleOf(row query.Row) string {
	if title := t.reader.record(row).title(); title != "" && title != string(row.ID()) {
		return title
	}
	return "Untitled " + t.source.term().Person
}

// shown writes a value as a person knows it. A record is shown by its title if the reader may read it.
func (t *attempt) shown(f *metadata.Field, v codec.Value) (string, error) {
	if f.Target() == "" {
		return problem.Shorten(f.PlainText(v.Decode(), notation.Conventions{Zone: t.source.now.Location()}), maxShownBytes), nil
	}
	titles := idsIn(v)
	for i, id := range titles {
		if surveys := t.next.surveys; surveys.isSeeded(f.Target(), id) {
			titles[i] = surveys.titles[f.Target()].seeded[id]
		} else if record, err := t.reader.session.Get(f.Target(), id); isFailure(err) {
			return "", err
		} else if err == nil {
			titles[i] = cmp.Or(record.title(), id)
		}
	}
	return problem.Shorten(strings.Join(titles, "; "), maxShownBytes), nil
}

// report adds what the attempt found to an object's impact.
func (t *attempt) report(impact *Impact) {
	at, name := fieldPath(t.To.Name), called(t.to)
	add := func(notes *[]Note, count int, format string, args ...any) {
		if count > 0 {
			*notes = append(*notes, countedNote(at, count, problem.Termf(format, args...)))
		}
	}
	switch {
	case t.numbering != nil && t.From == nil:
		add(&impact.Notes, t.Changed, "%s is given a number", name)
	case t.Fill != nil && (t.Computes() || t.From == nil || t.From.Kind() == t.To.Kind() && t.Merges == nil):
		add(&impact.Notes, t.Changed, "%s is filled", name)
		add(&impact.Notes, t.Replaced, "the fill replaces a value of %s; a rollback shows it again", name)
	default:
		add(&impact.Notes, t.Changed, "the value of %s is converted", name)
	}
	for _, failure := range t.Failures {
		why := problem.Termf("%s will not convert from %s: %s. To mend that, %s%s", name, problem.Quote(failure.Before), failure.Problem, t.fix(),
			problem.ForAgents(". The first such record is "+failure.RecordID))
		add(&impact.Violations, failure.Records, "%s", why)
		impact.Violations[len(impact.Violations)-1].Uncounted = problem.Termf("in some records %s has a value that will not convert; %s", name, t.fix())
	}
	which := "a"
	if t.Failures != nil {
		which = "another"
	}
	add(&impact.Violations, t.Unlisted, "%s has %s value that will not convert; %s", name, which, t.fix())
	if !slices.Contains(impact.Constrained, at) {
		impact.Constrained = append(impact.Constrained, at)
	}
	if t.reader != nil && t.Changed+t.Failed > 0 {
		t.Fix = t.fix().Person
		impact.Conversions = append(impact.Conversions, &t.ConversionReview)
	}
}

// fix says how to get past a value that will not convert.
func (t *attempt) fix() problem.Term {
	switch {
	case t.Computes():
		return problem.Either("correct those records, or make the fill allow for them", "correct those records, or have the draft allow for them")
	case t.To.Kind() == metadata.KindOption:
		return problem.Either("add an option, name the value in an option's renamedFrom, or correct those records", "correct those records, or have the draft add an option or merge the value into one")
	}
	return problem.Either("correct or clear those records, or give the field a fill that computes its value", "correct or clear those records, or have the draft say what they become")
}

// replaced returns the live field whose place f takes under another key, by a conversion or its rollback, or nil.
func (c *comparison) replaced(f *field) *field {
	if c.before == nil || c.before.inSlot(f.slot) != nil {
		return nil
	}
	if old := c.session.Catalog.FieldIn(c.session.Live, c.after.name, f.Name); old != nil {
		return c.before.byName[old.Name]
	}
	return nil
}

// compareTakenBack counts the records in which a rollback hides what was written to a field since its conversion.
func (c *comparison) compareTakenBack(f *field) error {
	old := c.replaced(f)
	if old == nil || f.slot > c.before.lastSlot {
		return nil
	}
	live, name := c.session.Live, c.after.name
	older, newer, later := c.session.Catalog, live, old
	if old.slot < f.slot { // the rollback of a rollback brings a conversion back
		older, newer, later = live, c.session.Catalog, f
	}
	var since time.Time
	if former := live.Object(name).FormerKey(c.session.Catalog.FieldKey(name, f.Name)); former != nil {
		since = former.Time
	}
	conversion, errs := catalog.ConversionOf(older, newer.Object(name), later.Field)
	if conversion == nil || errs != nil {
		return nil
	}
	session := c.session.unlimited()
	session.Catalog, session.surveys = newer, nil
	converter, err := session.converter(conversion, older)
	if err != nil {
		return err
	}
	if converter.numbering != nil {
		converter.numbering.isTrial = true
	}
	edited := func(row query.Row) bool {
		if writtenAt(row.Data, codec.UpdatedAt).Before(since) {
			return false
		}
		if writtenAt(row.Data, codec.CreatedAt).After(since) && row.Data.Get(old.slot) != nil && row.Data.Get(f.slot) == nil {
			return true
		}
		v, err := converter.value(row)
		if !errors.As(err, new(unconverted)) {
			c.failure = cmp.Or(c.failure, err)
		}
		return err != nil || !codec.Equal(v, row.Data.Get(later.slot))
	}
	c.note(fieldPath(f.Name), edited, "%s has been edited since; those edits will be hidden, and stay stored", called(f))
	return nil
}

// HasRecords reports whether a live object has any stored record.
func HasRecords(tx store.Reader, live *catalog.Catalog, object string) (found bool, err error) {
	first := store.Prefix(query.NewTable(live.Object(object).ID).Prefix())
	first.Expect = 1
	err = tx.Scan(first, func(_, _ []byte) bool { found = true; return false })
	return found, err
}
