package catalog

// TryFlow returns the entry that With would give a flow, at less cost, since it
// derives no catalog. That holds for flows alone: their check never looks up the flow itself.
func (c *Catalog) TryFlow(item Item) *Entry { return c.checked(&Entry{Item: item}) }
