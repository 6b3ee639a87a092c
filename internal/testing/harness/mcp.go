package harness

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// RPC sends one JSON-RPC request to the MCP endpoint.
func (c *Client) RPC(method string, params any) Response {
	c.t.Helper()
	return c.Do("POST", c.MCPPath, Message(method, params))
}

// Message is a JSON-RPC request.
func Message(method string, params any) string {
	if params == nil {
		params = "{}"
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, []byte(JSON(params)))
}

// ToolCall is the JSON-RPC request that calls a tool.
func ToolCall(name string, arguments any) string {
	if arguments == nil {
		arguments = "{}"
	}
	return Message("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, []byte(JSON(arguments))))
}

// Result is a tool's answer or refusal.
type Result struct {
	gjson.Result
	Status int
	// IsError is set for a refusal, whether by the tool, by JSON-RPC or by HTTP.
	IsError bool
}

// ToolResult reads the response to a ToolCall.
func ToolResult(response Response) Result {
	text := response.Get("result.content.0.text")
	if !text.Exists() {
		return Result{gjson.Parse(response.Body), response.Status, true}
	}
	return Result{gjson.Parse(text.Str), response.Status, response.Get("result.isError").Bool()}
}

// Tool calls a tool.
func (c *Client) Tool(name string, arguments any) Result {
	c.t.Helper()
	return ToolResult(c.Do("POST", c.MCPPath, ToolCall(name, arguments)))
}

// MustTool is Tool, failing the test on a refusal.
func (c *Client) MustTool(name string, arguments any) gjson.Result {
	c.t.Helper()
	result := c.Tool(name, arguments)
	if result.IsError {
		c.t.Fatalf("%s: HTTP %d: %s", name, result.Status, result.Raw)
	}
	return result.Result
}
