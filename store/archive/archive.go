// Package archive writes a store's keys to a stream and reads them back, the same for every back end.
//
// An archive is gzip, whose checksum and length reveal damage, around a header
// line and then each key and value in order, both preceded by their length as a varint.
package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/draftgate/draftgate/store"
)

const (
	header = "draftgate backup\n"
	// chunkBytes limits the memory that Load uses. A large archive is therefore loaded in several commits.
	chunkBytes = 4 << 20
	// maxPartBytes is the most that PostgreSQL holds in a value; a greater length is damage.
	maxPartBytes = 1 << 30
)

// Source yields keys and values in order, and stops at yield's first error.
type Source func(yield func(key, value []byte) error) error

// Of is the Source of all that tx sees.
func Of(tx store.Reader) Source {
	return func(yield func(key, value []byte) error) (err error) {
		scanErr := tx.Scan(store.Range{}, func(key, value []byte) bool {
			err = yield(key, value)
			return err == nil
		})
		return errors.Join(scanErr, err)
	}
}

// Write writes an archive of source.
func Write(w io.Writer, source Source) error {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	if _, err := io.WriteString(compressed, header); err != nil {
		return err
	}
	if _, err := writePairs(compressed, source); err != nil {
		return err // left unclosed, so that it cannot pass for a whole archive
	}
	return compressed.Close()
}

func writePairs(w io.Writer, source Source) (count int, err error) {
	var pair []byte
	err = source(func(key, value []byte) error {
		count++
		pair = append(binary.AppendUvarint(pair[:0], uint64(len(key))), key...)
		pair = append(binary.AppendUvarint(pair, uint64(len(value))), value...)
		_, err := w.Write(pair)
		return err
	})
	return count, err
}

// Read is the Source of an archive. Damage may show only at its end.
func Read(r io.Reader) Source {
	return func(yield func(key, value []byte) error) error {
		compressed, err := gzip.NewReader(r)
		if err != nil {
			return errors.New("it is not a Draftgate backup")
		}
		pairs := bufio.NewReader(compressed)
		if first, _ := pairs.Peek(len(header)); string(first) != header {
			return errors.New("it is not a Draftgate backup, or is cut short")
		}
		_, _ = pairs.Discard(len(header)) // peeked
		for {
			_, err := pairs.Peek(1)
			if errors.Is(err, io.EOF) {
				return nil
			}
			key, keyErr := readPart(pairs)
			value, valueErr := readPart(pairs)
			if errors.Join(err, keyErr, valueErr) != nil {
				return errors.New("it is cut short or damaged")
			}
			if err := yield(key, value); err != nil {
				return err
			}
		}
	}
}

func readPart(r *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	if size > maxPartBytes {
		return nil, io.ErrUnexpectedEOF
	}
	part := make([]byte, size)
	_, err = io.ReadFull(r, part)
	return part, err
}

// Summary identifies a store's whole content.
type Summary struct {
	Keys   int
	Digest [sha256.Size]byte
}

// Summarize reads source to its end, and refuses one whose format this version cannot read.
func Summarize(source Source) (Summary, error) {
	digest, format := sha256.New(), store.NewOverlay(store.Empty)
	keys, err := writePairs(digest, func(yield func(key, value []byte) error) error {
		return source(func(key, value []byte) error {
			if bytes.Equal(key, store.FormatKey) {
				format.Put(store.FormatKey, bytes.Clone(value))
			}
			return yield(key, value)
		})
	})
	if err != nil {
		return Summary{}, err
	}
	isEmpty, err := store.CheckFormat(format)
	if isEmpty {
		err = errors.New("it has no format version")
	}
	return Summary{keys, [sha256.Size]byte(digest.Sum(nil))}, err
}

// ErrNotEmpty is Load's refusal to write over a deployment.
var ErrNotEmpty = errors.New("the target already holds data; choose an empty data folder or database")

// Load copies source into an empty store. Until its last commit the store is
// marked unfinished, so that no server starts on half of the data.
func Load(ctx context.Context, db store.Store, source Source) error {
	err := db.UpdateAlone(ctx, func(tx store.Writer) error {
		err := Of(tx)(func(key, _ []byte) error {
			if !bytes.Equal(key, store.FormatKey) {
				return ErrNotEmpty
			}
			return nil
		})
		store.StampUnfinished(tx)
		return err
	})
	if err != nil {
		return err
	}
	var chunk [][2][]byte
	var format []byte
	size := 0
	commit := func() error {
		err := db.UpdateAlone(ctx, func(tx store.Writer) error {
			for _, pair := range chunk {
				tx.Put(pair[0], pair[1])
			}
			return nil
		})
		chunk, size = chunk[:0], 0
		return err
	}
	err = source(func(key, value []byte) error {
		if bytes.Equal(key, store.FormatKey) {
			format = bytes.Clone(value)
			return nil
		}
		chunk = append(chunk, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
		if size += len(key) + len(value) + 64; size < chunkBytes {
			return nil
		}
		return commit()
	})
	if err == nil {
		chunk = append(chunk, [2][]byte{store.FormatKey, format})
		err = commit()
	}
	if err != nil {
		return fmt.Errorf("the copy stopped part way; empty the target and start again: %w", err)
	}
	return nil
}
