package harness

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Item is a metadata item, as import takes it.
type Item struct {
	Type       string         `json:"type"`
	Name       string         `json:"name"`
	Definition jsontext.Value `json:"definition"`
}

// NewItem returns an item.
func NewItem(itemType, name string, definition any) Item {
	return Item{itemType, name, JSON(definition)}
}

// LineFlow is a flow whose nodes, given as their members other than id and label, follow a start node in a line.
func LineFlow(name, members, start string, nodes ...string) Item {
	written, edges := []string{`{"id":"n0","label":"Start","type":"start","config":` + start + `}`}, []string{}
	for i, node := range nodes {
		written = append(written, fmt.Sprintf(`{"id":"n%d","label":"Step",%s}`, i+1, node))
		edges = append(edges, fmt.Sprintf(`{"id":"e%d","source":"n%[1]d","target":"n%d"}`, i, i+1))
	}
	return NewItem("flow", name, fmt.Sprintf(`{"name":%q,"label":"Flow",%s,"nodes":[%s],"edges":[%s]}`,
		name, members, strings.Join(written, ","), strings.Join(edges, ",")))
}

// Signature is the X-Signature of a webhook's body.
func Signature(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

// Import drafts items as one set.
func (c *Client) Import(items ...Item) {
	c.t.Helper()
	c.Must("POST", "/api/v1/import", map[string]any{"items": items})
}

// Pending is the body of a request to publish all drafts as they are now.
func (c *Client) Pending() string {
	c.t.Helper()
	return c.Must("GET", "/api/v1/drafts", nil).Get(`{"items":drafts.#.{type,name,revision}}`).Raw
}

// Publish drafts the items, if any, then publishes all drafts and returns the release's number.
func (c *Client) Publish(items ...Item) int {
	c.t.Helper()
	if len(items) > 0 {
		c.Import(items...)
	}
	return int(c.Must("POST", "/api/v1/publish", c.Pending()).Get("release").Int())
}
