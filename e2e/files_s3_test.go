package e2e

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

// testBucket is a new bucket on the S3 server that TEST_S3_URL names as http://KEY:SECRET@HOST:PORT.
type testBucket struct {
	*minio.Core
	t    *testing.T
	name string
	// url is its --files-url.
	url string
}

func newBucket(t *testing.T) *testBucket {
	server, err := url.Parse(os.Getenv("TEST_S3_URL"))
	if err != nil || server.Host == "" {
		corpus.Missing(t, "an S3 server in TEST_S3_URL")
	}
	secret, _ := server.User.Password()
	b := &testBucket{t: t, name: strings.ToLower(rand.Text())}
	b.url = "s3://" + server.User.String() + "@" + b.name + "/uploads?endpoint=http://" + server.Host
	if b.Core, err = minio.NewCore(server.Host, &minio.Options{Creds: credentials.NewStaticV4(server.User.Username(), secret, "")}); err == nil {
		err = b.MakeBucket(t.Context(), b.name, minio.MakeBucketOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// count returns the number of objects and unfinished uploads.
func (b *testBucket) count() (count int) {
	for object := range b.Client.ListObjects(b.t.Context(), b.name, minio.ListObjectsOptions{Prefix: "uploads/"}) {
		if count++; object.Err != nil {
			b.t.Fatal(object.Err)
		}
	}
	unfinished, err := b.ListMultipartUploads(b.t.Context(), b.name, "", "", "", "", 100)
	if err != nil {
		b.t.Fatal(err)
	}
	return count + len(unfinished.Uploads)
}

func TestFilesInS3(t *testing.T) {
	t.Parallel()
	bucket := newBucket(t)
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("object", "note", `{"enable":{"files":true},"fields":{"title":{"type":"text"}}}`))
	agent, contents := s.Admin.NewKey(), map[string]string{}
	store := func(content string) string {
		id := upload(agent, "a.pdf", content)
		contents[id] = content
		return id
	}
	wantAll := func(s *harness.Server) {
		t.Helper()
		for id, content := range contents {
			reader := agent.At(s.URL)
			whole, end := reader.Do("GET", "/api/v1/files/"+id, nil), reader.With("Range", "bytes=-70").Do("GET", "/api/v1/files/"+id, nil)
			if whole.Body != content || end.Body != content[len(content)-70:] {
				t.Errorf("a file of %d bytes comes back with %d, and ends in %.100s", len(content), len(whole.Body), end)
			}
		}
	}

	store(pdf(100)) // which stays where it is
	s.Flags = []string{"--files-url", bucket.url}
	s.Restart()
	small := store(pdf(200))
	store(strings.Repeat(pdf(100_003), 55)) // which takes two parts
	wantAll(s)
	if status := sendRaw(t, agent, "Content-Length: 900000", pdf(400000)); status != http.StatusUnprocessableEntity || bucket.count() != 2 {
		t.Errorf("a file that is cut short gives status %d, and the bucket has %d", status, bucket.count())
	}

	expectCommand(t, append([]string{"verify"}, s.StorageFlags()...), 0, "agree")

	backup := filepath.Join(t.TempDir(), "backup")
	s.Stop()
	wantOneLine(t, "--files-url", append([]string{"backup", backup}, s.StorageFlags()...)...)
	wantOneLine(t, "cannot reach the bucket", append([]string{"backup", backup, "--files-url", strings.Replace(bucket.url, "@", "x@", 1)}, s.StorageFlags()...)...)
	mustCopy(t, append([]string{"backup", backup, "--files-url", bucket.url}, s.StorageFlags()...)...)
	other := newBucket(t)
	for _, flags := range [][]string{nil, {"--files-url", other.url}} {
		restored := &harness.Server{Data: t.TempDir(), Flags: flags, Env: s.Env}
		mustCopy(t, append([]string{"restore", backup, "--data", restored.Data}, flags...)...)
		wantAll(harness.Launch(t, restored))
	}
	if other.count() != 3 {
		t.Errorf("the restore put %d files into the bucket", other.count())
	}

	t.Run("migrate", func(t *testing.T) {
		if s.DatabaseURL != "" {
			t.Skip("the store is in PostgreSQL already")
		}
		migrated := &harness.Server{DatabaseURL: storetest.PostgresURL(t), Flags: s.Flags}
		mustCopy(t, "migrate", "--data", s.Data, "--database-url", migrated.DatabaseURL, "--files-url", bucket.url)
		wantAll(harness.Launch(t, migrated))
	})

	before := bucket.count()
	s.Restart()
	note := s.Admin.Must("POST", "/api/v1/data/note", `{"attachments":["`+small+`"]}`).Get("id").Str
	s.Admin.Must("POST", "/api/v1/data/note/"+note+"/erase", nil)
	harness.Eventually(t, "the erased file leaves the bucket", func() bool { return bucket.count() == before-1 })
}
