package notation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// Moment is a date, with the time of day and the zone if they were written.
type Moment struct {
	// Clock holds the date and time as they were written, as a time in UTC.
	Clock   time.Time
	HasTime bool
	// Zone is nil unless the text gives an offset.
	Zone *time.Location
}

// Instant places the moment in its own zone, or else in zone. A bare date gives the first instant of its day.
func (m Moment) Instant(zone *time.Location) (time.Time, error) {
	if m.Zone != nil {
		zone = m.Zone
	}
	instant, exists := value.InstantOf(m.Clock, zone)
	if !exists && m.HasTime {
		return time.Time{}, fmt.Errorf("there is no %s in %s, because the clocks go forward; choose another time, such as %s",
			m.Clock.Format("15:04 on 2 January 2006"), zone, instant.In(zone).Format("15:04"))
	}
	return instant, nil
}

// ReadMoment reads a date such as 2027-05-01, 1/5/2027 or "May 1st, 2027", and the time that may follow it.
func ReadMoment(text string, c Conventions) (Moment, error) {
	if c.Exact {
		for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
			if clock, err := time.Parse(layout, text); err == nil {
				return Moment{Clock: clock, HasTime: true}, nil
			}
		}
		return Moment{}, errors.New("this is not a day with a time; give both")
	}
	d, rest, ok := splitDate(text)
	var m Moment
	var clock time.Duration
	if m.HasTime = rest != ""; ok && m.HasTime {
		clock, m.Zone, ok = readClock(rest)
	}
	if !ok {
		return Moment{}, fmt.Errorf("%s is not a date; write it as in 2027-05-01 or 1 May 2027", problem.Quote(text))
	}
	order := c.DateOrder
	if order == "" {
		order = d.provenOrder()
	}
	switch {
	case !d.eitherOrder:
	case order == MonthFirst:
		d.day, d.month = d.month, d.day
	case order == "" && d.day != d.month && d.day <= 12 && d.day > 0 && d.month > 0:
		return Moment{}, &UnclearError{text, NeedsDateOrder}
	}
	if d.shortYear {
		if c.Century == 0 && d.month <= 12 && d.day <= 31 {
			return Moment{}, &UnclearError{text, NeedsCentury}
		}
		d.year = c.Century + (d.year-c.Century%100+100)%100
	}
	day := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	if day.Day() != d.day || int(day.Month()) != d.month {
		fix := "check the day and the month"
		if d.eitherOrder && c.DateOrder == DayFirst {
			fix = "write the day first, then the month"
		} else if d.eitherOrder && c.DateOrder == MonthFirst {
			fix = "write the month first, then the day"
		}
		return Moment{}, fmt.Errorf("%s is not in the calendar; %s", problem.Quote(text), fix)
	}
	m.Clock = day.Add(clock)
	return m, nil
}

// InstantText writes an instant as the clocks of c.Zone show it. When the clocks go back they show some
// times twice. The second of those gets its offset, because without one it would be read as the first.
func InstantText(instant time.Time, c Conventions) string {
	instant = instant.In(c.Location())
	first, _ := value.InstantOf(value.ClockOf(instant), c.Location())
	switch isFirst := first.Equal(instant); {
	case c.Exact && isFirst:
		return strings.TrimSuffix(instant.Format("2006-01-02T15:04:05"), ":00")
	case c.Exact:
		return instant.Format(time.RFC3339)
	case isFirst:
		return instant.Format("2006-01-02 15:04:05.999")
	}
	return instant.Format("2006-01-02 15:04:05.999Z07:00")
}

// DateOrderOf returns the order of day and month that a date proves its writer to use. It is empty
// if the text is no date, can be read in either order, begins with the year or names its month.
func DateOrderOf(text string) string {
	if d, _, ok := splitDate(text); ok {
		return d.provenOrder()
	}
	return ""
}

// writtenDate is a date to which no convention has been applied yet.
type writtenDate struct {
	year, month, day int
	// eitherOrder is true if the text does not say which number is the month. Then day holds the first.
	eitherOrder bool
	shortYear   bool
}

func (d writtenDate) provenOrder() string {
	switch {
	case !d.eitherOrder || max(d.day, d.month) > 31:
	case d.day > 12 && d.month <= 12:
		return DayFirst
	case d.month > 12 && d.day <= 12:
		return MonthFirst
	}
	return ""
}

// splitDate reads the date with which a text begins, and returns the rest in lower case.
func splitDate(text string) (d writtenDate, rest string, ok bool) {
	rest = tidy(text)
	numbers, monthAt := make([]string, 0, 3), -1
	for start := true; len(numbers) < 3; start = false {
		var word string
		switch word, rest = nextWord(rest); {
		case start && len(word) == len("20270501") && isDigits(word):
			numbers = append(numbers, word[:4], word[4:6], word[6:])
		case isDigits(word) && len(word) <= 4:
			numbers = append(numbers, word)
		case start && slices.Contains(weekdays, word), !start && slices.Contains(dateFillers, word):
		case monthAt < 0 && monthOf(word) > 0:
			monthAt, numbers = len(numbers), append(numbers, strconv.Itoa(monthOf(word)))
		default:
			return d, "", false
		}
	}
	year, month, day := numbers[2], numbers[1], numbers[0]
	switch {
	case monthAt == 2:
		return d, "", false
	case len(numbers[0]) == 4:
		year, day = day, year
	case monthAt == 0:
		month, day = day, month
	case monthAt < 0:
		d.eitherOrder = true
	}
	d.year, d.month, d.day, d.shortYear = atoi(year), atoi(month), atoi(day), len(year) == 2
	if strings.HasPrefix(rest, ":") { // what was taken for the year is the hour of a date that has no year
		return d, "", false
	}
	rest = strings.TrimLeftFunc(strings.ToLower(rest), func(r rune) bool { return isBlank(r) || strings.ContainsRune(",.日일", r) })
	return d, rest, (len(year) == 2 || len(year) == 4) && len(month) <= 2 && len(day) <= 2
}

// nextWord skips separators, and returns the digits or the letters that follow, in lower case.
func nextWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r == '-' || r == '/' || r == '.' || r == ',' || isBlank(r) })
	belongs := unicode.IsLetter
	if text != "" && isDigit(rune(text[0])) {
		belongs = isDigit
	}
	rest = strings.TrimLeftFunc(text, belongs)
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // callers pass a few digits, or none for zero
	return n
}

var (
	dateFillers = []string{"st", "nd", "rd", "th", "of", "er", "de", "del", "年", "月", "년", "월"}
	weekdays    = strings.Fields(`monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
		montag dienstag mittwoch donnerstag freitag samstag sonntag mo di mi do fr sa so
		lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes miércoles jueves viernes sábado domingo
		lunedì martedì mercoledì giovedì venerdì sabato domenica maandag dinsdag woensdag donderdag vrijdag zaterdag zondag`)
	// monthNames are in English, German, French, Spanish, Italian, Portuguese, Dutch and the Scandinavian languages.
	monthNames = [12][]string{
		{"january", "januar", "jänner", "janvier", "enero", "gennaio", "janeiro", "januari"},
		{"february", "februar", "février", "fevrier", "febrero", "febbraio", "fevereiro", "februari"},
		{"march", "märz", "maerz", "mrz", "mars", "marzo", "março", "maart", "mrt", "marts"},
		{"april", "avril", "abril", "aprile"},
		{"may", "mai", "mayo", "maggio", "maio", "mei", "maj"},
		{"june", "juni", "juin", "junio", "giugno", "junho"},
		{"july", "juli", "juillet", "julio", "luglio", "julho"},
		{"august", "août", "aout", "agosto", "augustus", "augusti"},
		{"september", "septembre", "septiembre", "settembre", "setembro"},
		{"october", "oktober", "octobre", "octubre", "ottobre", "outubro"},
		{"november", "novembre", "noviembre", "novembro"},
		{"december", "dezember", "décembre", "decembre", "diciembre", "dicembre", "dezembro", "desember"},
	}
)

// monthOf returns the number of the one month whose name begins with a word of three or more letters, or 0.
func monthOf(word string) (month int) {
	for i, names := range monthNames {
		if len(word) >= 3 && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) }) {
			if month > 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}
