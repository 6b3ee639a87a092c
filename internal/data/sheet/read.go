package sheet

import (
	"bytes"
	"errors"
	"io"
	"iter"
)

// Options say how to read a file.
type Options struct {
	// Sheet names a sheet of a workbook. The default is the first visible one that is not empty.
	Sheet string
	// Encoding is that of a CSV or TSV file without a byte order mark, such as windows-1252. The default is UTF-8.
	Encoding string
}

// File is a sheet that is open for reading.
type File struct {
	// Sheet is the sheet that is read, and Sheets are the visible ones. Only a workbook has them.
	Sheet  string
	Sheets []string

	read  func(yield func(Row) bool) error
	close func() error
}

// Open tells a workbook from a CSV or TSV file by its bytes. What is wrong with the
// file comes as a refusal, from Open or from Rows, and bytes of another encoding
// as an *EncodingError. The caller closes the File, and after that the source.
func Open(source io.ReadSeeker, options Options) (*File, error) {
	if _, err := source.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	magic, err := io.ReadAll(io.LimitReader(source, 4))
	switch {
	case err != nil:
		return nil, err
	case bytes.Equal(magic, []byte("PK\x03\x04")):
		return openWorkbook(source, options.Sheet)
	case bytes.Equal(magic, []byte("\xD0\xCF\x11\xE0")):
		return nil, refuse("this file has an old Office format or a password; save it as XLSX or CSV, without a password")
	}
	return openDelimited(source, options.Encoding)
}

// Rows yields the rows that are not empty, from the top each time, and ends after an
// error. A file may prove damaged only at its end, so act on no row before then.
func (f *File) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var tooMany error
		err := f.read(func(row Row) bool {
			switch {
			case row.filled() == 0:
				return true
			case row.Number > MaxRows:
				tooMany = tooLarge("this file has more than %d rows", MaxRows)
				return false
			}
			return yield(row, nil)
		})
		if err := errors.Join(err, tooMany); err != nil {
			yield(Row{}, err)
		}
	}
}

// Close frees what reading has taken.
func (f *File) Close() error {
	if f.close == nil {
		return nil
	}
	return f.close()
}
