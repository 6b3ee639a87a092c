package blobs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// partBytes is what an upload holds in memory. S3 takes no smaller part.
const partBytes = 5 << 20

type bucket struct {
	client       minio.Core
	name, prefix string
}

// OpenS3 returns the Place at s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=REGION], once the bucket answers.
// Without a key in the address it takes the one in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. It asks no other
// service for one.
func OpenS3(ctx context.Context, address string) (Place, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.Port() != "" { // err would repeat the secret
		return nil, errors.New("write it as s3://BUCKET/PREFIX, and for a service other than Amazon's add ?endpoint=https://HOST")
	}
	settings := u.Query()
	for name := range settings {
		if name != "endpoint" && name != "region" {
			return nil, fmt.Errorf("it has no setting %q; use endpoint and region", name)
		}
	}
	endpoint, err := url.Parse(cmp.Or(settings.Get("endpoint"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("its endpoint must be an origin, such as https://s3.example.com")
	}
	key := credentials.NewEnvAWS()
	if secret, ok := u.User.Password(); ok {
		key = credentials.NewStaticV4(u.User.Username(), secret, "")
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{Creds: key, Secure: endpoint.Scheme == "https", Region: settings.Get("region"), MaxRetries: 3})
	if err != nil {
		return nil, err
	}
	switch exists, err := client.BucketExists(ctx, u.Host); {
	case err != nil:
		return nil, fmt.Errorf("cannot reach the bucket %s at %s; check the endpoint and the key: %w", u.Host, endpoint.Host, err)
	case !exists:
		return nil, fmt.Errorf("there is no bucket %s at %s; create it first", u.Host, endpoint.Host)
	}
	return &bucket{client: *client, name: u.Host, prefix: strings.Trim(u.Path, "/")}, nil
}

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

func (b *bucket) write(ctx context.Context, name string, r io.Reader) error {
	start := make([]byte, chunkBytes)
	n, err := fill(r, start)
	if err != nil {
		return err
	}
	body, size := io.Reader(bytes.NewReader(start[:n])), int64(n) // a small blob takes one request
	if n == len(start) {
		body, size = io.MultiReader(body, r), -1
	}
	// A sender who goes away fails r, not ctx, so that the client can still abort the parts that it has sent.
	_, err = b.client.Client.PutObject(context.WithoutCancel(ctx), b.name, b.key(name), body, size, minio.PutObjectOptions{PartSize: partBytes})
	return err
}

func (b *bucket) read(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		if err := options.SetRange(offset, 0); err != nil {
			return nil, err
		}
	}
	body, _, _, err := b.client.GetObject(ctx, b.name, b.key(name), options)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	}
	return body, err
}

func (b *bucket) remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{})
}
