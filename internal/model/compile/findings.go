package compile

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// maxFindings is the most errors, and the most warnings, that are reported for one item.
const maxFindings = 200

// Findings collects the errors and warnings of one item. Their paths address array elements by index.
type Findings struct {
	// Errors begins with the problems of decoding.
	Errors   problem.List
	Warnings problem.List

	// undecoded are the problems of decoding. Nothing more is reported at or below their paths.
	undecoded problem.List
}

// CanWait reports whether an error blocks only publishing, and not drafting. That holds for a summary whose
// child object does not exist yet: the child cannot be drafted first, because its lookup needs the parent.
func CanWait(p problem.Problem) bool { return p.Code == problem.NotFound }

// Errorf reports a mistake.
func (f *Findings) Errorf(at problem.Path, format string, args ...any) {
	f.add(&f.Errors, problem.New(problem.Invalid, at, format, args...))
}

// Unsupportedf reports a feature that Draftgate lacks. The message names what to use instead.
func (f *Findings) Unsupportedf(at problem.Path, format string, args ...any) {
	f.add(&f.Errors, problem.New(problem.Unsupported, at, format, args...))
}

// Warnf reports something that works, but probably not as it was meant.
func (f *Findings) Warnf(at problem.Path, format string, args ...any) {
	f.add(&f.Warnings, problem.New(problem.Invalid, at, format, args...))
}

// Missingf reports that the key at a path is absent. It reports nothing if a key
// beside it did not decode, because that may be this key misspelt.
func (f *Findings) Missingf(at problem.Path, format string, args ...any) {
	if !f.HasUndecodedKey(parent(at)) {
		f.Errorf(at, format, args...)
	}
}

// Report adds errors that another package found. Their paths are relative to at.
func (f *Findings) Report(at problem.Path, problems problem.List) {
	for _, p := range problems {
		p.Path = at.Key(string(p.Path))
		f.add(&f.Errors, p)
	}
}

// ReportUndecoded adds the problems of a further shape.Decode, such as that of a
// node's config. Nothing more is reported at or below their paths.
func (f *Findings) ReportUndecoded(problems problem.List) {
	f.Report("", problems)
	f.undecoded = append(slices.Clip(f.undecoded), problems[:min(len(problems), max(maxFindings-len(f.undecoded), 0))]...)
}

// HasUndecodedKey reports whether the value at a path, or a member of it, did not decode.
func (f *Findings) HasUndecodedKey(at problem.Path) bool {
	return slices.ContainsFunc(f.undecoded, func(p problem.Problem) bool { return p.Path == at || parent(p.Path) == at })
}

// IsUndecoded reports whether the value at a path, or one that holds it, did not decode.
func (f *Findings) IsUndecoded(at problem.Path) bool {
	return slices.ContainsFunc(f.undecoded, func(p problem.Problem) bool { return within(at, p.Path) })
}

// maxListed limits the length of lists whose check takes quadratic time.
const maxListed = 200

// tooMany reports a list at a path that is longer than maxListed.
func (f *Findings) tooMany(at problem.Path, length int) bool {
	if length > maxListed {
		f.add(&f.Errors, problem.New(problem.TooLarge, at, "there are %d entries; the limit is %d", length, maxListed))
	}
	return length > maxListed
}

// Full reports whether further errors are dropped, so that searching for them can stop.
func (f *Findings) Full() bool { return len(f.Errors) > maxFindings }

func (f *Findings) add(list *problem.List, p problem.Problem) {
	if len(*list) > maxFindings || f.IsUndecoded(p.Path) {
		return
	}
	if len(*list) == maxFindings {
		p = problem.New(problem.Invalid, "", "there are more findings than the %d listed; fix these and try again", maxFindings)
	}
	*list = append(*list, p)
}

func within(path, ancestor problem.Path) bool {
	rest, ok := strings.CutPrefix(string(path), string(ancestor))
	return ok && (rest == "" || rest[0] == '.')
}

func parent(path problem.Path) problem.Path {
	return path[:max(strings.LastIndexByte(string(path), '.'), 0)]
}
