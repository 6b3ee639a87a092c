package notation

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// ReadClock reads a time of day such as 9:30, 09:30:15 or "9 pm", as the time since midnight.
func ReadClock(text string) (time.Duration, error) {
	clock, zone, ok := readClock(strings.ToLower(tidy(text)))
	if !ok || zone != nil {
		return 0, fmt.Errorf("%s is not a time of day; write it as in 09:30 or 9:30 pm", problem.Quote(text))
	}
	return clock, nil
}

var clockPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:t|at |um |à |- )?` +
		`(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d)(?:[.,](\d{1,9}))?)?)?` + // hour, minute, second and its fraction
		`\pZ*([ap]\.?\pZ?m\.?|uhr|h)?` +
		`\pZ*(z|utc|gmt)?(?:([+-])(\d\d?)(?::?([0-5]\d))?)?$`) // the zone
})

// readClock reads a time of day in lower case. The zone is nil unless the text gives one.
func readClock(text string) (clock time.Duration, zone *time.Location, ok bool) {
	m := clockPattern().FindStringSubmatch(text)
	if m == nil || m[2] == "" && m[5] == "" { // a bare number is no time
		return 0, nil, false
	}
	hour, minute, second, nanos := atoi(m[1]), atoi(m[2]), atoi(m[3]), atoi((m[4] + "000000000")[:9])
	if isAM, isPM := strings.HasPrefix(m[5], "a"), strings.HasPrefix(m[5], "p"); isAM || isPM {
		if hour > 12 {
			return 0, nil, false
		}
		if hour %= 12; isPM {
			hour += 12
		}
	}
	if m[6] != "" || m[7] != "" {
		offset := atoi(m[8])*3600 + atoi(m[9])*60
		if m[7] == "-" {
			offset = -offset
		}
		zone = time.FixedZone("", offset)
	}
	clock = time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanos)
	return clock, zone, hour < 24 && minute < 60 && second < 60 && atoi(m[8]) <= 14
}
