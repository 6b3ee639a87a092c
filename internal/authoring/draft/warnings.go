package draft

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
)

// Warnings returns an item's warnings in the draft view.
func Warnings(snap *catalogs.Snapshot, key metadata.Key) problem.List {
	warnings := protectionWarning(snap, key)
	if entry := snap.DraftView().Get(key); entry != nil {
		warnings = slices.Concat(warnings, renameHints(snap.Live, entry.Item), entry.Warnings)
	}
	return warnings
}

// protectionWarning warns if a draft goes against the published item's lock. The draft is not refused, since a person
// decides whether to publish it.
func protectionWarning(snap *catalogs.Snapshot, key metadata.Key) problem.List {
	draft := snap.Draft(key)
	live, published := snap.Live.Item(key)
	if draft == nil || !published {
		return nil
	}
	protection, against := gjson.GetBytes(live.Raw, "protection"), "no-overlay"
	if draft.Raw == nil {
		against = "no-delete"
	}
	lock := protection.Get("lock").Str
	if lock != against && lock != "full" {
		return nil
	}
	return problem.List{problem.New(problem.Invalid, "protection", "the published item is locked (%s) with the reason %s; discard the draft unless its owner agrees", lock, problem.Quote(protection.Get("reason").Str))}
}

// renameHints warns where a drafted object would lose sight of stored values by
// accident: a field replaced by another without renamedFrom, or a renamedFrom
// that names no published field.
func renameHints(live *catalog.Catalog, drafted catalog.Item) (hints problem.List) {
	def, _ := drafted.Definition().(*metadata.Object)
	if def == nil {
		return nil
	}
	published := live.Object(drafted.Name)
	if published == nil {
		return nil
	}
	kept := map[uint32]bool{}
	for key := range maps.Values(drafted.Layout.Keys) {
		kept[key] = true
	}
	var removed []string
	for name := range published.Def.Fields.All() {
		if !kept[drafted.Layout.Current(published.Keys[name])] {
			removed = append(removed, name)
		}
	}
	for name, field := range def.Fields.All() {
		at := problem.Path("fields").Key(name)
		same := published.Def.Field(name)
		if same != nil && drafted.Layout.Keys[name] == drafted.Layout.Current(published.Keys[name]) && field.RenamedFrom != "" && field.RenamedFrom != same.RenamedFrom {
			hints.Add(problem.Invalid, at.Key("renamedFrom"), "%s is published already and keeps its own values, so this has no effect; to get those of %s, have a person roll back the release that removed it, then rename it",
				name, problem.Quote(field.RenamedFrom))
		}
		if old := published.Def.Field(published.NameOf(drafted.Layout.FirstKey(drafted.Layout.Keys[name]))); old != nil {
			hints = append(hints, unknownFormerOptions(at, old, field)...)
			continue
		}
		if field.HasFill() {
			continue
		}
		if field.RenamedFrom != "" {
			hints.Add(problem.Invalid, at.Key("renamedFrom"), "no published field is called %s, so this one starts empty; give the name that it has in the published object: %s",
				problem.Quote(field.RenamedFrom), problem.Suggest(field.RenamedFrom, maps.Keys(published.Keys)))
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(removed), func(old string) bool { return published.Def.Field(old).Type != field.Type })
		if len(alike) == 0 {
			continue
		}
		old := problem.Nearest(name, slices.Values(alike))
		if old == "" {
			old = alike[0]
		}
		hints.Add(problem.Invalid, at, `this field starts empty, and the values of the removed field %q will be hidden; if it is a rename, add "renamedFrom": %q to keep them`, old, old)
	}
	return hints
}

// unknownFormerOptions warns of a new renamedFrom that names no option of the published field.
func unknownFormerOptions(at problem.Path, old, field *metadata.Field) (hints problem.List) {
	if old.Kind() != metadata.KindOption {
		return nil
	}
	for _, option := range field.Options {
		for _, former := range option.RenamedFrom {
			if same := old.Option(option.Value); old.Option(former) == nil && (same == nil || !slices.Contains(same.RenamedFrom, former)) {
				hints.Add(problem.Invalid, at.Key("options").Key(option.Value).Key("renamedFrom"), "no published option has the value %s, so this has no effect; %s",
					problem.Quote(former), problem.Suggest(former, old.OptionValues()))
			}
		}
	}
	return hints
}

// conversionNotice tells the writer of a draft that publishing it would write to stored records.
func conversionNotice(snap *catalogs.Snapshot, key metadata.Key) problem.List {
	if key.Type != metadata.TypeObject {
		return nil
	}
	conversions, _ := catalog.Conversions(snap.Live, snap.DraftView(), key.Name)
	if len(conversions) == 0 {
		return nil
	}
	names := make([]string, len(conversions))
	for i, c := range conversions {
		names[i] = c.To.Name
	}
	return problem.List{problem.New(problem.Invalid, "fields", "publishing converts or fills %s in the stored records%s", problem.Choices(names),
		problem.ForAgents("; call verify_drafts to see values before and after, and any that will not convert"))}
}
