package main

import (
	"bytes"
	"context"
	"encoding"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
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
	return r.send(ctx, method, route, bytes.NewReader(body), decodingInto(answer))
}

var errNotDraftgate = errors.New("not as Draftgate does; check --url")

func decodingInto(answer any) func(io.Reader) error {
	return func(body io.Reader) error {
		raw, err := io.ReadAll(body)
		if err == nil && json.Unmarshal(raw, answer) != nil {
			return errNotDraftgate
		}
		return err
	}
}

// send is call for a body or an answer that is streamed.
func (r remote) send(ctx context.Context, method, route string, body io.Reader, read func(answer io.Reader) error) error {
	server, err := bridge.Endpoint(r.URL)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, server.Scheme+"://"+server.Host+"/api/v1"+route, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if file, ok := body.(*os.File); ok {
		// Told the size first, the server refuses a file that is too large before any of it is sent.
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			request.ContentLength = info.Size()
		}
		request.Header.Set("Content-Type", "application/octet-stream")
		request.Header.Set("Expect", "100-continue")
	}
	request.Header.Set("X-Api-Key", string(r.Key))
	response, err := bridge.NewClient(30 * time.Minute).Do(request)
	if err != nil {
		return fmt.Errorf("%w; check --url and that the server runs", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusCreated {
		if err := read(response.Body); !errors.Is(err, errNotDraftgate) {
			return err
		}
	} else if refused := new(refusedError); json.UnmarshalRead(response.Body, &refused.ImportRefusal) == nil && len(refused.Errors) > 0 {
		return refused
	}
	return fmt.Errorf("%s answered %s, and %w", request.URL, response.Status, errNotDraftgate)
}
