package main

import (
	"bytes"
	"context"
	"encoding"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/client/bridge"
)

// remote is the flags of a command that works through a server.
type remote struct {
	URL string `default:"http://127.0.0.1:8787" help:"The server's address."`
	Key apiKey `required:"" help:"An API key. Prefer the environment variable, since other users of a machine can read flags."`
}

// apiKey is a key without the line ending that it brings from a file.
type apiKey string

var _ encoding.TextUnmarshaler = new(apiKey)

func (k *apiKey) UnmarshalText(text []byte) error {
	*k = apiKey(bytes.TrimSpace(text))
	return nil
}

// refusedError is a refusal that the server sent.
type refusedError struct{ draft.ImportRefusal }

func (e *refusedError) Error() string {
	return "the server refused: " + strings.Map(printable, strings.Join(e.Errors, "; "))
}

// call sends a request to a route under /api/v1, and decodes its answer.
func (r remote) call(ctx context.Context, method, route string, body []byte, answer any) error {
	server, err := bridge.Endpoint(r.URL)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, server.Scheme+"://"+server.Host+"/api/v1"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Api-Key", string(r.Key))
	response, err := bridge.NewClient(30 * time.Minute).Do(request)
	if err != nil {
		return fmt.Errorf("%w; check --url and that the server runs", err)
	}
	defer func() { _ = response.Body.Close() }()
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusOK && json.Unmarshal(raw, answer) == nil {
		return nil
	}
	if refused := new(refusedError); json.Unmarshal(raw, &refused.ImportRefusal) == nil && len(refused.Errors) > 0 {
		return refused
	}
	return fmt.Errorf("%s answered %s, and not as Draftgate does; check --url", request.URL, response.Status)
}
