// Package bolt is the default back end of the store: one bbolt file.
package bolt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"github.com/draftgate/draftgate/store"
)

var bucketName = []byte("draftgate")

// Store is a store.Store in one file, which it locks.
type Store struct {
	db    *bbolt.DB
	memos store.Memos

	mu         sync.Mutex
	waiting    []*update
	committing bool
}

// Open opens or creates the file. It changes nothing in one that it refuses.
func Open(path string) (*Store, error) {
	s, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store %s: %w", path, err)
	}
	return s, nil
}

func open(path string) (*Store, error) {
	isNew, err := inspect(path)
	if err != nil {
		return nil, err
	}
	db, err := openFile(path, false)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db}
	if isNew {
		err = s.UpdateAlone(context.Background(), func(tx store.Writer) error {
			store.StampFormat(tx)
			return nil
		})
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func openFile(path string, readOnly bool) (*bbolt.DB, error) {
	options := &bbolt.Options{
		ReadOnly:        readOnly,
		PreLoadFreelist: true,
		Timeout:         200 * time.Millisecond,
		FreelistType:    bbolt.FreelistArrayType, // each commit stores the list in order, for which a map must be sorted
		NoStatistics:    true,
		InitialMmapSize: initialMapBytes(),
	}
	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, syscall.ENOMEM) { // the address space is limited, so map only what the file needs
		options.InitialMmapSize = 0
		db, err = bbolt.Open(path, 0o600, options)
	}
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bbolterrors.ErrTimeout):
		return nil, errors.New("another process has it open; stop that one, or choose another folder with --data")
	case errors.Is(err, os.ErrPermission):
		return nil, errors.New("permission denied; run as the user who owns it")
	case errors.Is(err, syscall.ENOMEM):
		return nil, errors.New("it does not fit the address space that this process may use; raise ulimit -v")
	case fromSystem:
		return nil, err
	case err != nil:
		return nil, damaged(err)
	}
	db.AllocSize = 4 << 20
	return db, nil
}

// initialMapBytes returns the initial size of the memory map, which uses address space but no memory.
// Remapping waits for all readers, so with a small map one long read would stall writers whenever the file
// grows.
func initialMapBytes() int {
	if os.PathSeparator == '\\' { // Windows grows the file to the size of its map
		return 0
	}
	return 1 << (strconv.IntSize/4 + 18) // 16 GiB on 64 bits
}

func damaged(cause any) error {
	return fmt.Errorf("it is damaged or not a Draftgate store (%v); restore a backup", cause)
}

// inspect checks an existing file without writing to it. bbolt panics on a bad page, and causes a memory
// fault on a truncated file, so inspect turns both into errors.
func inspect(path string) (isNew bool, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(cause)
		}
	}()
	db, err := openFile(path, true)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	err = db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return damaged("the file is cut short")
		}
		if tx.Bucket(bucketName) == nil {
			isNew = true
			return tx.ForEach(func([]byte, *bbolt.Bucket) error { return damaged("it holds other data") })
		}
		isNew, err = store.CheckFormat(reader{tx.Bucket(bucketName)})
		return err
	})
	return isNew, err
}

// View implements store.Store.
func (s *Store) View(ctx context.Context, fn func(store.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) error {
		return fn(&snapshot{reader{tx.Bucket(bucketName)}, &s.memos, uint64(tx.ID())})
	})
}

// Close waits for open transactions and releases the file.
func (s *Store) Close() error { return s.db.Close() }

// snapshot is the reader of a read transaction, whose keys are those of one commit.
type snapshot struct {
	reader
	memos   *store.Memos
	version uint64
}

// Memos is for store.MemosOf.
func (s *snapshot) Memos() *store.MemoView { return s.memos.At(s.version) }

type reader struct{ bucket *bbolt.Bucket }

func (r reader) Get(key []byte) ([]byte, error) { return r.bucket.Get(key), nil }

func (r reader) GetMany(keys [][]byte) ([][]byte, error) {
	values := make([][]byte, len(keys))
	cursor := r.bucket.Cursor() // Get would allocate one for each key
	for i, key := range keys {
		if found, value := cursor.Seek(key); found != nil && bytes.Equal(found, key) {
			values[i] = value
		}
	}
	return values, nil
}

func (r reader) Scan(keys store.Range, visit func(key, value []byte) bool) error {
	cursor := r.bucket.Cursor()
	var key, value []byte
	if keys.Reverse {
		key, value = lastBefore(cursor, keys.End)
	} else {
		key, value = cursor.Seek(keys.Start)
	}
	// A long scan looks up the first key outside its range, and stops when it reaches that key's address.
	// Comparing the bytes of every key would cost more than moving the cursor.
	var beyond *byte
	for n := 0; key != nil && &key[0] != beyond; n++ {
		if n <= shortScan && !keys.Contains(key) || !visit(key, value) {
			break
		}
		if n == shortScan {
			beyond = r.beyond(keys)
		}
		if keys.Reverse {
			key, value = stepBack(cursor, key)
		} else {
			key, value = cursor.Next()
		}
	}
	return nil
}

const shortScan = 64

// beyond returns the address of the key at which a scan leaves its range, or nil if there is none.
func (r reader) beyond(keys store.Range) *byte {
	var key []byte
	if keys.Reverse && len(keys.Start) > 0 {
		key, _ = lastBefore(r.bucket.Cursor(), keys.Start)
	} else if !keys.Reverse && keys.End != nil {
		key, _ = r.bucket.Cursor().Seek(keys.End)
	}
	if key == nil {
		return nil
	}
	return &key[0]
}

// lastBefore moves to the last key below end, or with a nil end to the last of all.
func lastBefore(cursor *bbolt.Cursor, end []byte) (key, value []byte) {
	if end != nil {
		key, _ = cursor.Seek(end)
	}
	if key == nil {
		return cursor.Last()
	}
	return stepBack(cursor, key)
}

// stepBack moves a cursor from the key from to the previous key. Prev alone is not enough: it also returns
// nil on each page that an earlier writer in the same commit has emptied.
func stepBack(cursor *bbolt.Cursor, from []byte) (key, value []byte) {
	if key, value = cursor.Prev(); key != nil {
		return key, value
	}
	first, _ := cursor.Bucket().Cursor().First()
	for key == nil && !bytes.Equal(first, from) {
		key, value = cursor.Prev()
	}
	return key, value
}
