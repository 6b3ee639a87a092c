package sheet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"
)

// A workbook stores a date as the days since one of these epochs.
var (
	epoch1900 = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	epoch1904 = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	// firstTrueDay follows the 29 February 1900 that Excel counts and the calendar lacks.
	firstTrueDay = time.Date(1900, 3, 1, 0, 0, 0, 0, time.UTC)
)

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// maxSerial is the day after the year 9999.
	maxSerial = 2958466
)

func serial(t, epoch time.Time) float64 {
	return float64(t.UnixMilli()-epoch.UnixMilli()) / millisPerDay
}

// numberFormat is what a cell's format tells of the number in it. The zero value is a plain number.
type numberFormat struct {
	percent, date, clock bool
	// text is set for a cell that is formatted as text, whose spaces count.
	text bool
	// elapsed is set for hours that go on beyond 24.
	elapsed bool
	// width is the digits to which a code, such as a postal one, is padded with zeros.
	width int
}

// builtInFormat describes the formats that a workbook uses without defining them (ECMA-376, 18.8.30).
func builtInFormat(id int) numberFormat {
	within := func(low, high int) bool { return low <= id && id <= high }
	return numberFormat{
		percent: within(9, 10) || within(67, 68),
		date:    within(14, 17) || id == 22 || within(27, 31) || within(34, 36) || within(50, 58) || within(71, 74) || id == 77 || id == 81,
		clock:   within(18, 22) || within(32, 33) || within(45, 47) || within(75, 80),
		text:    id == 49,
		elapsed: id == 46 || id == 79,
	}
}

func customFormat(code string) (format numberFormat) {
	if code == "@" {
		return numberFormat{text: true}
	}
	if strings.Trim(code, "0") == "" {
		return numberFormat{width: len(code)}
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return format
	}
	monthOrMinute := false
	for _, token := range sections[0].Items {
		switch text := strings.ToLower(token.TValue); token.TType {
		case nfp.TokenTypePercent:
			format.percent = true
		case nfp.TokenTypeElapsedDateTimes:
			format.clock, format.elapsed = true, true
		case nfp.TokenTypeDateTimes:
			format.date = format.date || strings.ContainsAny(text, "yd")
			format.clock = format.clock || strings.ContainsAny(text, "hs")
			monthOrMinute = monthOrMinute || strings.HasPrefix(text, "m")
		}
	}
	format.date = format.date || monthOrMinute && !format.clock
	return format
}

// textCell reads text as a workbook stores it.
func (f numberFormat) textCell(stored string) Cell {
	if f.text {
		return Cell{Text, unescape(stored)}
	}
	return Cell{Text, strings.TrimSpace(unescape(stored))}
}

// cell reads a number as a workbook stores it.
func (f numberFormat) cell(stored string, epoch time.Time) Cell {
	n, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
		return Cell{Error, stored}
	case (f.date || f.clock) && math.Abs(n) < maxSerial:
		return f.moment(n, epoch)
	case f.percent:
		return Cell{Percent, shownDigits(stored, n)}
	}
	text := shownDigits(stored, n)
	if len(text) < f.width && isDigits(text) {
		text = strings.Repeat("0", f.width-len(text)) + text
	}
	return Cell{Number, text}
}

func (f numberFormat) moment(days float64, epoch time.Time) Cell {
	millis := int64(math.Round(days * millisPerDay))
	t := time.UnixMilli(epoch.UnixMilli() + millis).UTC()
	switch {
	case !f.date && millis >= 0 && millis < millisPerDay:
		return Cell{Time, t.Format(TimeLayout)}
	case f.elapsed:
		return Cell{Text, fmt.Sprintf("%d:%s", millis/(millisPerDay/24), t.Format("04:05"))}
	case epoch.Equal(epoch1900) && days >= 1 && days < 60:
		t = t.AddDate(0, 0, 1) // see firstTrueDay
	}
	if f.clock || millis%millisPerDay != 0 {
		return Cell{DateTime, t.Format(DateTimeLayout)}
	}
	return Cell{Date, t.Format(DateLayout)}
}

// shownDigits undoes binary rounding as a spreadsheet does, so 1.1000000000000001 is 1.1.
// A whole number keeps every digit that the file has.
func shownDigits(stored string, n float64) string {
	if isDigits(strings.TrimPrefix(stored, "-")) {
		return stored
	}
	if len(stored) > ExactDigits && n != math.Trunc(n) {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', ExactDigits-1, 64), 64) // it reads what it wrote
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
