package flow

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// QuoteFaultyTokens is a step of the upgrade from store format 1, which sent text such as
// {record.amount:.2f} unchanged. Such text is now an invalid token that would stop its flow, so this step
// quotes it to give the same output.
func QuoteFaultyTokens(tx store.Writer, live *catalog.Catalog, from []byte) (next []byte, err error) {
	for item := range live.Items(flowKey(string(from))) {
		if item.Type != metadata.TypeFlow {
			break
		}
		faults := live.Get(item.Key).Errors
		if len(faults) == 0 {
			continue
		}
		isFaulty := func(token string) bool {
			return slices.ContainsFunc(faults, func(p problem.Problem) bool { return strings.Contains(p.Message, "{"+problem.Shorten(token, 120)+"}") })
		}
		if item.Raw, err = quoteTokens(item.Raw, isFaulty); err != nil {
			return nil, err
		}
		if live.With(item).Flow(item.Name) != nil {
			return []byte(item.Name), saveQuoted(tx, item, isFaulty)
		}
	}
	return nil, nil
}

// saveQuoted replaces a published flow, and mends the versions of it in which runs wait.
func saveQuoted(tx store.Writer, item catalog.Item, isFaulty func(string) bool) error {
	kept := map[string][]byte{}
	err := tx.Scan(store.Prefix(versions.Key(item.Name)), func(key, raw []byte) bool { kept[string(key)] = bytes.Clone(raw); return true })
	if err != nil {
		return err
	}
	for key, raw := range kept {
		quoted, err := quoteTokens(raw, isFaulty)
		if err != nil {
			return err
		}
		tx.Put([]byte(key), quoted)
	}
	catalogs := catalogs.New()
	snap, err := catalogs.At(tx)
	if err != nil {
		return err
	}
	tx.AfterCommit(func() { slog.Warn("a flow sends a faulty token as plain text; draft a correction", "flow", item.Name) })
	return catalogs.Save(tx, snap.Published(snap.Live.With(item), []metadata.Key{item.Key}, nil, nil))
}

// quoteTokens applies expr.QuoteTokens to each string of a definition.
func quoteTokens(definition []byte, chosen func(string) bool) ([]byte, error) {
	var out bytes.Buffer
	reader, writer := jsontext.NewDecoder(bytes.NewReader(definition)), jsontext.NewEncoder(&out)
	for {
		token, err := reader.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		} else if err != nil {
			return nil, err
		}
		if token.Kind() == '"' {
			token = jsontext.String(expr.QuoteTokens(token.String(), chosen))
		}
		if err := writer.WriteToken(token); err != nil {
			return nil, err
		}
	}
}
