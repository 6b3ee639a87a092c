package sheet

import (
	"cmp"
	"encoding/xml"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// tokens is the XML of a part. A reader renews the allowance at each row or
// string, so that no single one can fill the memory.
type tokens struct {
	*xml.Decoder
	allowance *io.LimitedReader
	text      []byte
}

func newTokens(content io.Reader) *tokens {
	allowance := &io.LimitedReader{R: content, N: maxRowBytes}
	decoder := xml.NewDecoder(allowance)
	decoder.CharsetReader = func(string, io.Reader) (io.Reader, error) { return nil, errMalformed }
	return &tokens{Decoder: decoder, allowance: allowance}
}

// each calls visit at the start of each element of a name, until the parent ends or visit returns false.
func (t *tokens) each(name, parent string, visit func(xml.StartElement) (bool, error)) (finished bool, err error) {
	for {
		token, err := t.RawToken()
		if err != nil {
			return false, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local != name {
				continue
			}
			if more, err := visit(token); !more || err != nil {
				return false, err
			}
		case xml.EndElement:
			if token.Name.Local == parent {
				return true, nil
			}
		}
	}
}

// drain reads the rest of the part, at whose end the archive compares the checksum.
func (t *tokens) drain() error {
	_, err := io.Copy(io.Discard, t.allowance.R)
	return err
}

// content reads to the end of a cell or a shared string, and returns its text,
// which is valid until the next call. unsolved is set for a formula without a result.
func (t *tokens) content(element string) (text []byte, unsolved bool, err error) {
	t.text = t.text[:0]
	var inText, inPhonetics, formula, solved bool
	for {
		token, err := t.RawToken()
		if err != nil {
			return nil, false, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			inText = name == "v" || name == "t"
			inPhonetics, formula = inPhonetics || name == "rPh", formula || name == "f"
		case xml.CharData:
			if inText && !inPhonetics {
				t.text, solved = append(t.text, token...), true
			}
		case xml.EndElement:
			if token.Name.Local == element {
				return t.text, formula && !solved, nil
			}
			inText, inPhonetics = false, inPhonetics && token.Name.Local != "rPh"
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (w *workbook) readRows(in *tokens, yield func(Row) bool) error {
	var row Row
	finished, err := in.each("row", "sheetData", func(element xml.StartElement) (more bool, err error) {
		in.allowance.N = maxRowBytes
		row = Row{Number: row.Number + 1, Cells: make([]Cell, 0, len(row.Cells))}
		if number := attribute(element, "r"); number != "" {
			if row.Number, err = strconv.Atoi(number); err != nil {
				return false, err
			}
		}
		next := 0
		_, err = in.each("c", "row", func(element xml.StartElement) (bool, error) {
			column, err := columnOf(element, next)
			if err != nil {
				return false, err
			}
			next = column + 1
			cell, err := w.readCell(in, element)
			if cell.Text != "" {
				row.Cells = append(row.Cells, make([]Cell, max(0, next-len(row.Cells)))...)
				row.Cells[column] = cell
			}
			return true, err
		})
		return err == nil && yield(row), err
	})
	if finished {
		return in.drain()
	}
	return err
}

// columnOf returns the column of a cell, which is next unless the cell has an address.
func columnOf(cell xml.StartElement, next int) (int, error) {
	if address := attribute(cell, "r"); address != "" {
		number := 0
		for _, letter := range strings.ToUpper(strings.TrimRight(address, "0123456789")) {
			if letter < 'A' || letter > 'Z' || number > MaxColumns {
				return 0, errMalformed
			}
			number = number*26 + int(letter-'A') + 1
		}
		next = number - 1
	}
	if next < 0 || next >= MaxColumns {
		return 0, errMalformed
	}
	return next, nil
}

func (w *workbook) readCell(in *tokens, element xml.StartElement) (Cell, error) {
	content, unsolved, err := in.content("c")
	cellType := attribute(element, "t")
	if unsolved && cellType != "str" {
		return Cell{Error, "a formula that was never calculated"}, err
	}
	if err != nil || len(content) == 0 {
		return Cell{}, err
	}
	var format numberFormat
	if style, _ := strconv.Atoi(cmp.Or(attribute(element, "s"), "0")); style >= 0 && style < len(w.formats) { // a malformed style counts as the first
		format = w.formats[style]
	}
	switch stored := string(content); cellType {
	case "s":
		index, err := strconv.Atoi(strings.TrimSpace(stored))
		if err != nil {
			return Cell{}, err
		}
		text, err := w.strings.at(index)
		return format.textCell(text), err
	case "str", "inlineStr":
		return format.textCell(stored), nil
	case "b":
		truth, err := strconv.ParseBool(strings.TrimSpace(stored))
		return Cell{Bool, strconv.FormatBool(truth)}, err
	case "e":
		return Cell{Error, stored}, nil
	case "d":
		return isoCell(stored), nil
	default:
		return format.cell(strings.TrimSpace(stored), w.epoch), nil
	}
}

// isoCell reads a date as the strict form of XLSX stores it.
func isoCell(stored string) Cell {
	for kind, layout := range map[Kind]string{Date: DateLayout, DateTime: DateTimeLayout, Time: TimeLayout} {
		if t, err := time.Parse(layout, strings.TrimSuffix(stored, "Z")); err == nil {
			return Cell{kind, t.Round(time.Millisecond).Format(layout)}
		}
	}
	return Cell{Text, stored}
}

var escapes = regexp.MustCompile(`(_x[[:xdigit:]]{4}_)+`)

// unescape reads the _x000D_ by which a workbook spells a character that XML cannot hold.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for ; run != ""; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(run[2:6], 16, 16) // the pattern admits only these digits
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
