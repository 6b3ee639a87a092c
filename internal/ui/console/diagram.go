package console

import (
	"html/template"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/graph"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// cluster is objects that are related to each other, directly or not.
type cluster struct {
	Objects []listedItem
	// Picture is empty if the cluster is too large to draw.
	Picture template.HTML
}

func (c *Console) diagramPage(r *page.Request) error {
	snapshot, err := c.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	objects := map[string]listedItem{}
	for item := range itemsOf(snapshot, metadata.TypeObject) {
		objects[item.Name] = item
	}
	var view struct {
		Clusters  []cluster
		Unrelated []listedItem
	}
	for _, related := range clusters(objects, itemPath) {
		if len(related.Objects) == 1 {
			view.Unrelated = append(view.Unrelated, related.Objects[0])
		} else {
			view.Clusters = append(view.Clusters, related)
		}
	}
	return pages.Render(r, page.Page{Template: "diagram", Title: "Objects and relationships", Section: metadataPath, Data: view})
}

func clusters(objects map[string]listedItem, link func(metadata.Key) string) []cluster {
	names := slices.Sorted(maps.Keys(objects))
	nodes, edges, neighbours := map[string]*graph.Node{}, map[string][]*graph.Edge{}, map[string][]string{}
	for _, name := range names {
		item := objects[name]
		nodes[name] = &graph.Node{
			ID: name, Title: wording.Visible(item.Label()), Subtitle: name, Link: link(item.Key), Class: item.Pending.Tone, Mark: item.Pending.Text,
		}
		object, ok := item.Definition().(*metadata.Object)
		if !ok {
			continue
		}
		for _, field := range object.Fields.All() {
			target := field.Target()
			if _, known := objects[target]; known {
				edges[name] = append(edges[name], &graph.Edge{From: name, To: target, Label: field.Name, Class: when(field.Type == metadata.FieldMasterDetail, "strong")})
				neighbours[name], neighbours[target] = append(neighbours[name], target), append(neighbours[target], name)
			}
		}
	}
	var found []cluster
	for _, first := range names {
		var related cluster
		var g graph.Graph
		for queue := []string{first}; len(queue) > 0; queue = queue[1:] {
			if name := queue[0]; nodes[name] != nil {
				related.Objects, g.Nodes, g.Edges = append(related.Objects, objects[name]), append(g.Nodes, nodes[name]), append(g.Edges, edges[name]...)
				delete(nodes, name)
				queue = append(queue, neighbours[name]...)
			}
		}
		if len(related.Objects) > 0 {
			related.Picture = graph.SVG(&g, "Related objects")
			found = append(found, related)
		}
	}
	return found
}
