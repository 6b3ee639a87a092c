package pack

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Report is what checking a package finds.
type Report struct {
	// Items counts the items, whether or not they are valid.
	Items    int          `json:"items"`
	Errors   problem.List `json:"errors"`
	Warnings problem.List `json:"warnings"`
}

// Check checks the package by itself, with no server.
func (p *Package) Check() (*Report, *catalog.Catalog) {
	report := &Report{Items: len(p.found), Errors: slices.Clone(p.Problems), Warnings: slices.Clone(p.Warnings)}
	namespace := ""
	if manifest := p.Manifest(); manifest != nil {
		namespace = manifest.Namespace
	}
	var items []catalog.Item
	unread := map[metadata.Key]bool{}
	for key, found := range p.found {
		switch {
		case key.Type.Check("") != nil:
			continue
		case found.Raw == nil:
			// It still exists, so that what refers to it is not blamed too.
			unread[key], found.Raw = true, []byte("null")
		case key.Type == metadata.TypeObject && key.Check() == nil:
			report.Warnings = append(report.Warnings, compile.Namespace(namespace, key.Name).In(string(key.Type), key.Name)...)
		}
		item, problems := catalog.NewItem(key, found.Raw)
		if problems != nil { // a bad name, already reported, or too large, which decoding reports
			item = catalog.Item{Key: key, Raw: found.Raw}
		}
		items = append(items, item)
		if meant := (metadata.Key{Type: key.Type, Name: metadata.Respell(key.Name)}); p.found[meant].File == "" {
			// The bad name is the mistake, not the references that spell it well.
			unread[meant], items = true, append(items, catalog.Item{Key: meant, Raw: []byte("null")})
		}
	}
	built := catalog.Build(items...)
	errs, warnings := built.Findings()
	report.Errors = append(report.Errors, slices.DeleteFunc(errs, func(finding problem.Problem) bool {
		return unread[itemOf(finding)] || finding.Path == "name" && itemOf(finding).Check() != nil // reading has reported these
	})...)
	report.Warnings = append(report.Warnings, warnings...)
	slices.SortStableFunc(report.Errors, func(a, b problem.Problem) int { return itemOf(a).Compare(itemOf(b)) })
	return report, built
}

func itemOf(p problem.Problem) metadata.Key {
	return metadata.Key{Type: metadata.Type(p.Type), Name: p.Name}
}

// FileOf returns the file that a finding is about, or "".
func (p *Package) FileOf(finding problem.Problem) string { return p.found[itemOf(finding)].File }
