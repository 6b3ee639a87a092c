package backup

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/store"
)

// A running server holds bbolt's lock, so it hands out backups itself, on a
// socket in the data folder. No key or token may fetch one: a backup holds the
// key that signs access tokens.
const socketName = "backup.sock"

// maxSocketPath is the longest name of a socket that every system takes.
const maxSocketPath = 103

// atSocket calls use with a name for the socket. For a deep data folder that
// leads through a link, which lasts as long as the call.
func atSocket(l storage.Location, use func(path string) error) error {
	if path := filepath.Join(l.Data, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	data, err := filepath.Abs(l.Data)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "draftgate")
	if err != nil {
		return err
	}
	link := filepath.Join(dir, "data")
	if err = os.Symlink(data, link); err == nil {
		err = use(filepath.Join(link, socketName))
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// Serve answers each connection to the data folder's socket with an archive, until ctx ends.
func Serve(ctx context.Context, l storage.Location, db store.Store) {
	if l.DatabaseURL != "" {
		return
	}
	if err := serve(ctx, l, db); ctx.Err() == nil {
		slog.Warn("backups need the server stopped, since their socket is unavailable", "error", err)
	}
}

func serve(ctx context.Context, l storage.Location, db store.Store) error {
	remove := func() { _ = os.Remove(filepath.Join(l.Data, socketName)) }
	remove() // left by a crash; the store's lock proves that no server has it
	defer remove()
	var listener net.Listener
	err := atSocket(l, func(path string) (err error) {
		if listener, err = net.Listen("unix", path); err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		return os.Chmod(path, 0o600)
	})
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		err = errors.Join(l.Snapshot(ctx, db, writingTo(conn)), conn.Close())
		if err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, syscall.ECONNRESET) { // Verify hangs up before the uploads
			slog.Error("a backup failed", "error", err)
		}
		stop()
	}
}

// dialServer returns a connection on which a running server sends an archive, or nil if none runs.
func dialServer(l storage.Location) (conn net.Conn) {
	if l.DatabaseURL == "" {
		_ = atSocket(l, func(path string) (err error) {
			conn, err = net.Dial("unix", path)
			return err
		})
	}
	return conn
}
