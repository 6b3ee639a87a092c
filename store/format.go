package store

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// FormatVersion numbers the layout of keys and values. A change that older
// code would misread raises it, and adds a step to the upgrade in package storage.
const FormatVersion = 2

// FormatKey holds the store's FormatVersion as decimal text.
var FormatKey = Space("!f").Key()

// StampFormat records this version's format, which makes older versions refuse the store.
func StampFormat(tx Writer) { tx.Put(FormatKey, []byte(strconv.Itoa(FormatVersion))) }

const unfinished = "unfinished"

// StampUnfinished marks a store that is being filled and must not be served yet.
func StampUnfinished(tx Writer) { tx.Put(FormatKey, []byte(unfinished)) }

// CheckFormat refuses a store that this version cannot read whole. It reports
// whether the store is empty and so still needs StampFormat.
func CheckFormat(tx Reader) (isNew bool, err error) {
	stamp, err := tx.Get(FormatKey)
	if err != nil {
		return false, err
	}
	if stamp == nil {
		isNew = true
		err := tx.Scan(Range{Expect: 1}, func(_, _ []byte) bool { isNew = false; return false })
		if err == nil && !isNew {
			err = errors.New("it has no format version, so it is damaged or not Draftgate's")
		}
		return isNew, err
	}
	if string(stamp) == unfinished {
		return false, errors.New("a restore or migration into it has not finished; wait for it, or empty it and start that again")
	}
	version, err := strconv.Atoi(string(stamp))
	if err != nil {
		return false, errors.New("its format version is unreadable, so it is damaged")
	}
	if version > FormatVersion {
		return false, fmt.Errorf("it was written by a newer Draftgate (format %d; this one reads %d); upgrade Draftgate", version, FormatVersion)
	}
	return false, nil
}

// FormatOf returns the format of a store that CheckFormat accepts.
func FormatOf(tx Reader) (int, error) {
	stamp, err := tx.Get(FormatKey)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(stamp))
}

// CheckKeys refuses writes that some back end could not hold, so that all refuse alike.
func CheckKeys(o *Overlay) error {
	for key := range o.Writes {
		if len(key) == 0 || len(key) > MaxKeyBytes {
			return fmt.Errorf("store: a key has %d bytes, not 1 to %d", len(key), MaxKeyBytes)
		}
	}
	return nil
}

// Unavailable marks a failure of the database itself. Callers are told what
// happened and to try again; cause is kept for the log.
func Unavailable(what string, cause error) error {
	return fmt.Errorf("%w: %w", problem.Refuse(problem.Unavailable, "", "%s; try again later", what), cause)
}
