package tools

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func authoringTools(a *services.App) []*Tool {
	var (
		read     = []auth.Scope{auth.MetadataRead}
		readAny  = []auth.Scope{auth.MetadataRead, auth.DataRead}
		write    = []auth.Scope{auth.MetadataWrite}
		adds     = Hints{Idempotent: true}
		replaces = Hints{Destructive: true, Idempotent: true}
	)
	return []*Tool{
		define(Tool{
			Name: "get_context", Title: "Get context", Hints: reads,
			Description: "Who you act for, your scopes and package, the app's time zone, the item open in the user's console, pending drafts, reviewers' comments on them, and flows that are failing. Call it first.",
		}, a.Describe.Context),
		define(Tool{
			Name: "list_objects", Title: "List objects", Scopes: readAny, Hints: reads,
			Description: "List the app's objects (tables). One that is only drafted has state draft.",
		}, a.Describe.Objects),
		define(Tool{
			Name: "describe_object", Title: "Describe an object", Scopes: readAny, Hints: reads,
			Description: "An object's published fields, with types, options and lookup targets; drafted changes come under draft. Call it before you use a field name.",
		}, a.Describe.Object),
		define(Tool{
			Name: "describe_type", Title: "Describe a metadata type", Scopes: read, Hints: reads,
			Description: "How to write a metadata type: keys, rules and an example. Without arguments, lists the types, topics and recipes.",
		}, a.Describe.Type),
		define(Tool{
			Name: "list_metadata", Title: "List metadata", Scopes: read, Hints: reads,
			Description: "List metadata items, published and drafted.",
		}, a.Describe.Items),
		define(Tool{
			Name: "describe_metadata", Title: "Read a metadata item", Scopes: read, Hints: reads,
			Description: "One item's definition and revision, and the items that use it. A large item gives an outline of paths to ask for.",
		}, a.Describe.Item),
		define(Tool{
			Name: "propose_flow", Title: "Check a flow", Scopes: read, Hints: reads,
			Description: "Check a flow and store nothing. Gives its errors, or a preview in words. Fix the errors, then call register_flow.",
		}, a.Drafts.ProposeFlow),
		define(Tool{
			Name: "register_flow", Title: "Draft a flow", Scopes: []auth.Scope{auth.FlowWrite}, Hints: replaces,
			Description: "Create or replace the draft of a flow. It does not run until a person publishes it: give the user reviewUrl.",
		}, a.Drafts.RegisterFlow),
		define(Tool{
			Name: "create_metadata", Title: "Draft a new item", Scopes: write, Hints: adds,
			Description: "Draft a new object, view, dashboard or other item; a view or seed takes its object's name. Nothing is live until a person publishes it: give the user reviewUrl.",
		}, a.Drafts.Create),
		define(Tool{
			Name: "update_metadata", Title: "Draft a change", Scopes: write, Hints: Hints{Destructive: true},
			Description: "Draft a change to an item; what you do not name stays. A person publishes.",
		}, a.Drafts.Update),
		define(Tool{
			Name: "draft_items", Title: "Draft several items", Scopes: write, Hints: Hints{Destructive: true},
			Description: "Draft items that may refer to each other, all or none. Give each a definition, or a merge patch. A person publishes.",
		}, a.Drafts.Several),
		define(Tool{
			Name: "delete_metadata", Title: "Draft a deletion", Scopes: write, Hints: replaces,
			Description: "Draft an item's deletion. It stays live until a person publishes that, and no record is destroyed.",
		}, a.Drafts.Delete),
		define(Tool{
			Name: "discard_draft", Title: "Discard a draft", Scopes: write, Hints: replaces,
			Description: "Drop an item's draft. Its published version is untouched.",
		}, a.Drafts.Discard),
		define(Tool{
			Name: "verify_drafts", Title: "Verify all drafts", Scopes: read, Hints: reads,
			Description: "Check that all drafts would publish together, against stored records and flow tests. Call it before you hand over reviewUrl.",
		}, a.Releases.Verify),
		define(Tool{
			Name: "preview_impact", Title: "Replay the drafts on real history", Scopes: read, Hints: reads,
			Description: "What the drafts would have done: runs, failures and refused saves over recent real changes, and who gains or loses access. Needs data:read too.",
		}, a.Impact.PreviewBriefly),
	}
}
