package mcp

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/describe"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
)

const (
	objectURI   = "draftgate://objects/"
	metadataURI = "draftgate://metadata/"
	jsonType    = "application/json"
)

// serveResources serves what describe_object and describe_metadata answer, under the same scopes.
func serveResources(protocol *server.MCPServer, hooks *server.Hooks) {
	protocol.AddResourceTemplate(
		mcpgo.NewResourceTemplate(objectURI+"{name}", "object", mcpgo.WithTemplateDescription("An object's fields."), mcpgo.WithTemplateMIMEType(jsonType)),
		readResource(jsonType, func(ctx context.Context, x *exchange, uri string) ([]byte, error) {
			return encoded(x.surface.app.Describe.Object(ctx, x.principal, describe.ObjectInput{ObjectName: strings.TrimPrefix(uri, objectURI)}))
		}))
	protocol.AddResourceTemplate(
		mcpgo.NewResourceTemplate(metadataURI+"{type}/{name}", "metadata", mcpgo.WithTemplateDescription("A metadata item's definition."), mcpgo.WithTemplateMIMEType(jsonType)),
		readResource(jsonType, func(ctx context.Context, x *exchange, uri string) ([]byte, error) {
			itemType, name, _ := strings.Cut(strings.TrimPrefix(uri, metadataURI), "/")
			item := authoring.ItemRef{Type: metadata.Type(itemType), Name: name}
			return encoded(x.surface.app.Describe.Item(ctx, x.principal, describe.ItemInput{ItemRef: item}))
		}))
	hooks.AddAfterListResources(func(ctx context.Context, _ any, request *mcpgo.ListResourcesRequest, result *mcpgo.ListResourcesResult) {
		x := exchangeOf(ctx)
		cursor, _ := base64.StdEncoding.DecodeString(string(request.Params.Cursor)) // mcp-go has refused any other
		var next string
		result.Resources, next, x.err = x.listResources(ctx, string(cursor))
		result.NextCursor = mcpgo.Cursor(base64.StdEncoding.EncodeToString([]byte(next)))
	})
}

func encoded(answer any, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return web.Encode(answer)
}

func readResource(mimeType string, read func(ctx context.Context, x *exchange, uri string) ([]byte, error)) server.ResourceTemplateHandlerFunc {
	return func(ctx context.Context, request mcpgo.ReadResourceRequest) ([]mcpgo.ResourceContents, error) {
		x := exchangeOf(ctx)
		text, err := read(ctx, x, request.Params.URI)
		if err == nil {
			return []mcpgo.ResourceContents{mcpgo.TextResourceContents{URI: request.Params.URI, MIMEType: mimeType, Text: string(text)}}, nil
		}
		if _, lacksScope := errors.AsType[*auth.ScopeError](err); lacksScope || problem.CodeOf(err).HTTPStatus() >= 500 {
			x.err = err
			return nil, nil
		}
		return nil, server.NewHandlerError(unknownResource{problem.Public(ctx, err), server.IsModernRequest(ctx)})
	}
}

// unknownResource has the code that the request's revision of the protocol gives it.
type unknownResource struct {
	error
	modern bool
}

func (e unknownResource) JSONRPCError() mcpgo.JSONRPCError {
	code := mcpgo.RESOURCE_NOT_FOUND
	if e.modern {
		code = mcpgo.INVALID_PARAMS
	}
	return mcpgo.NewJSONRPCError(mcpgo.NewRequestId(nil), code, e.Error(), nil)
}

// listResources pages through the objects, then the metadata items. A cursor is
// the URI prefix of its stage, followed by that service's own cursor.
func (x *exchange) listResources(ctx context.Context, cursor string) (resources []mcpgo.Resource, next string, err error) {
	service, p := x.surface.app.Describe, x.principal
	resources = []mcpgo.Resource{}
	itemCursor, pastObjects := strings.CutPrefix(cursor, metadataURI)
	if !pastObjects {
		itemCursor = ""
		if !x.surface.byName["list_objects"].Permits(p) {
			return resources, "", nil
		}
		page, err := service.Objects(ctx, p, authoring.PageInput{Cursor: strings.TrimPrefix(cursor, objectURI)})
		if err != nil {
			return nil, "", err
		}
		for _, object := range gjson.GetBytes(page, "objects").Array() {
			name := object.Get("name").Str
			resources = append(resources, mcpgo.Resource{URI: objectURI + name, Name: name, Title: object.Get("label").Str, MIMEType: jsonType})
		}
		if more := gjson.GetBytes(page, "nextCursor").Str; more != "" {
			return resources, objectURI + more, nil
		}
	}
	if !p.Scopes.Has(auth.MetadataRead) {
		return resources, "", nil
	}
	page, err := service.Items(ctx, p, describe.ListInput{PageInput: authoring.PageInput{Cursor: itemCursor}})
	if err != nil {
		return nil, "", err
	}
	for _, item := range page.Items {
		name := fmt.Sprintf("%s/%s", item.Type, item.Name)
		resources = append(resources, mcpgo.Resource{URI: metadataURI + name, Name: name, Title: item.Label, MIMEType: jsonType})
	}
	if page.NextCursor != "" {
		next = metadataURI + page.NextCursor
	}
	return resources, next, nil
}
