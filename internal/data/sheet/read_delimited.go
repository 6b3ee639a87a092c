package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// EncodingError says that a file's bytes are not text in the encoding that was asked for.
type EncodingError struct{ Row int }

func (e *EncodingError) Error() string { return fmt.Sprintf("row %d is not UTF-8 text", e.Row) }

// headBytes is how much of a file is looked at to find its separator.
const headBytes = 64 << 10

// separatorLine is the first line by which a file can tell Excel its separator.
var separatorLine = regexp.MustCompile(`^"?sep=([[:ascii:]])"?(\r\n|\r|\n)`)

func openDelimited(source io.ReadSeeker, encodingName string) (*File, error) {
	encoding, err := htmlindex.Get(cmp.Or(encodingName, "utf-8"))
	if err != nil {
		return nil, problem.Refuse(problem.Invalid, "encoding", "%s is not an encoding; use a name such as utf-8, windows-1252 or shift_jis", problem.Quote(encodingName))
	}
	text := func() (*bufio.Reader, error) {
		var decoder transform.Transformer = encoding.NewDecoder()
		if encoding == unicode.UTF8 {
			decoder = transform.Nop // its own decoder would hide the bytes that are not UTF-8
		}
		_, err := source.Seek(0, io.SeekStart)
		return bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(decoder)), headBytes), err
	}
	in, err := text()
	if err != nil {
		return nil, err
	}
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if isOtherFormat(head) {
		return nil, notASheet()
	}
	var skip int
	var separator byte
	if line := separatorLine.FindSubmatch(head); line != nil {
		skip, separator = len(line[0]), line[1][0]
	} else {
		separator = findSeparator(head)
	}
	return &File{read: func(yield func(Row) bool) error {
		in, err := text()
		if err != nil {
			return err
		}
		if _, err := in.Discard(skip); err != nil {
			return err
		}
		return readDelimited(&scanner{in: in, separator: separator}, yield)
	}}, nil
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

func isOtherFormat(head []byte) bool {
	switch mediaType, _, _ := strings.Cut(http.DetectContentType(head), ";"); mediaType {
	case "application/pdf", "text/html", "text/xml":
		return true
	}
	return bytes.IndexByte(head, 0) >= 0 || jsonStart.Match(head)
}

// codeFence matches the lines around a table that was copied from a chat.
var codeFence = regexp.MustCompile("^```\\w*$")

func readDelimited(s *scanner, yield func(Row) bool) error {
	// Some programs leave out the empty cells at the end of a row. In a file of
	// any other, a last row that is short and has no line end was cut off.
	width, alike, ragged := 0, 0, false
	for {
		row, err := s.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !utf8.Valid(s.text):
			return &EncodingError{row.Number}
		case row.filled() == 0 || len(row.Cells) == 1 && codeFence.MatchString(row.Cells[0].Text):
			continue
		case s.atEnd && len(row.Cells) < width && alike > 1 && !ragged:
			return refuse("the file ends in the middle of row %d, so it was probably cut short; save or send it again", row.Number)
		case len(row.Cells) > width:
			width, alike, ragged = len(row.Cells), 1, false
		case len(row.Cells) == width:
			alike++
		default:
			ragged = true
		}
		if !yield(row) {
			return nil
		}
	}
}

// scanner splits text into rows as a spreadsheet does. encoding/csv would drop the empty
// lines that count in a row's number, change line ends inside a cell, and not end a row at a lone CR.
type scanner struct {
	in        *bufio.Reader
	separator byte
	rows      int
	// text holds the cells of the last row one after another, and ends says where each stops.
	text []byte
	ends []int
	// padded is where in text the part of the current cell begins that is not in quotes.
	padded int
	// strayQuote says that the last row had a quote that neither opened nor closed a cell.
	strayQuote bool
	// atEnd says that the last row had no line end.
	atEnd bool
}

// next returns the next row, which may be empty, or io.EOF.
func (s *scanner) next() (Row, error) {
	s.rows++
	s.text, s.ends, s.padded, s.strayQuote = s.text[:0], s.ends[:0], 0, false
	start := 0 // of the current cell in text
	for {
		b, err := s.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && len(s.text)+len(s.ends) > 0:
			s.atEnd = true
			return s.row(), nil
		case err != nil:
			return Row{}, err
		case len(s.text) > maxRowBytes || len(s.ends) >= MaxColumns:
			return Row{}, problem.Refuse(problem.TooLarge, "", "row %d is longer than a spreadsheet can hold", s.rows)
		case b == '\r':
			s.skip('\n')
			return s.row(), nil
		case b == '\n':
			return s.row(), nil
		case b == 0:
			return Row{}, notASheet()
		case b == s.separator:
			s.endCell()
			start = len(s.text)
		case b == '"' && len(s.text) == start:
			if err := s.quoted(); err != nil {
				return Row{}, err
			}
		case b != ' ' || len(s.text) > start:
			s.strayQuote = s.strayQuote || b == '"'
			s.text = append(s.text, b)
		}
	}
}

// quoted reads up to the quote that closes a cell.
func (s *scanner) quoted() error {
	start := len(s.text)
	for {
		b, err := s.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF) || len(s.text) > maxRowBytes:
			return s.unclosed()
		case err != nil:
			return err
		case b != '"' || s.skip('"'):
			s.text = append(s.text, b)
			continue
		}
		spaces := 0
		for s.separator != ' ' && s.skip(' ') {
			spaces++
		}
		next, _ := s.in.Peek(1) // the next read meets any error again
		if len(next) == 0 || next[0] == s.separator || next[0] == '\r' || next[0] == '\n' {
			s.padded = len(s.text)
			return nil
		}
		if bytes.ContainsAny(s.text[start:], "\r\n") {
			return s.unclosed() // this quote opens a cell of a later row
		}
		// The quotes are part of the text, as in: "Acme" Ltd
		s.strayQuote = true
		s.text = append(slices.Insert(s.text, start, '"'), `"`+strings.Repeat(" ", min(spaces, maxRowBytes))...)
		return nil
	}
}

func (s *scanner) unclosed() error {
	return refuse("row %d opens a quote that is never closed; mend the row, or if the file was cut short, save or send it again", s.rows)
}

// skip reads the next byte if it is b.
func (s *scanner) skip(b byte) bool {
	if next, _ := s.in.Peek(1); len(next) == 0 || next[0] != b { // the next read meets any error again
		return false
	}
	_, err := s.in.Discard(1)
	return err == nil
}

// endCell trims the current cell, but for what was in quotes. DOS ends a file with the byte 0x1A.
func (s *scanner) endCell() {
	s.text = append(s.text[:s.padded], bytes.TrimSpace(bytes.TrimSuffix(s.text[s.padded:], []byte{0x1A}))...)
	s.padded = len(s.text)
	s.ends = append(s.ends, len(s.text))
}

func (s *scanner) row() Row {
	s.endCell()
	text, start := string(s.text), 0
	cells := make([]Cell, len(s.ends))
	for i, end := range s.ends {
		cells[i].Text = withoutTextMark(text[start:end])
		start = end
	}
	return Row{s.rows, cells}
}

// withoutTextMark takes off what programs add so that a spreadsheet keeps a cell as text: '=1+1 or ="0123".
func withoutTextMark(text string) string {
	switch {
	case len(text) < 2:
	case text[0] == '\'' && isLikeFormula(text):
		return text[1:]
	case len(text) > 2 && strings.HasPrefix(text, `="`) && strings.IndexByte(text[2:], '"') == len(text)-3:
		return text[2 : len(text)-1]
	}
	return text
}
