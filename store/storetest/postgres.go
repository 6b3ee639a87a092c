package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/draftgate/draftgate/internal/testing/corpus"
)

// PostgresVariable names the environment variable that holds the URL of a
// PostgreSQL database in which tests may create schemas.
const PostgresVariable = "TEST_DATABASE_URL"

// T is the part of testing.TB that NewDatabase needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// PostgresURL is NewDatabase for a test, which it skips if there is no PostgreSQL.
func PostgresURL(t testing.TB) string {
	t.Helper()
	if os.Getenv(PostgresVariable) == "" {
		corpus.Missing(t, "PostgreSQL: set "+PostgresVariable+" to a postgres:// URL")
	}
	return NewDatabase(t)
}

// NewDatabase returns the URL of an empty schema that lasts as long as the test.
func NewDatabase(t T) string {
	t.Helper()
	base := os.Getenv(PostgresVariable)
	exec := func(statement string) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, base)
		if err == nil {
			_, err = conn.Exec(ctx, statement)
			_ = conn.Close(ctx) // the statement has run
		}
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	schema := "test_" + strings.ToLower(rand.Text())
	exec("CREATE SCHEMA " + schema)
	t.Cleanup(func() { exec("DROP SCHEMA " + schema + " CASCADE") })
	u, err := url.Parse(base)
	if err != nil {
		t.Fatalf("%s is no URL", PostgresVariable)
	}
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}
