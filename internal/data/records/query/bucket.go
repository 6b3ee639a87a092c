package query

import (
	"fmt"
	"math"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/codec"
)

const secondsPerDay = 24 * 60 * 60

// bucketLabels names the bucket of each granularity that a day falls in.
var bucketLabels = map[string]func(day time.Time) string{
	"day": func(day time.Time) string { return day.Format(time.DateOnly) },
	"week": func(day time.Time) string {
		year, week := day.ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	},
	"month":   func(day time.Time) string { return day.Format("2006-01") },
	"quarter": func(day time.Time) string { return fmt.Sprintf("%04d-Q%d", day.Year(), (day.Month()+2)/3) },
	"year":    func(day time.Time) string { return day.Format("2006") },
}

// DateBucket returns a Grouping's Bucket for dates and instants, or nil for an unknown granularity. An
// instant belongs to its day in zone, while a date is the same in every zone. The function is not safe for
// concurrent use.
func DateBucket(granularity string, zone *time.Location) func(codec.Value) codec.Value {
	label := bucketLabels[granularity]
	if label == nil {
		return nil
	}
	days := localDays{zone: zone}
	byDate, byDay := map[uint64]codec.Value{}, map[int64]codec.Value{}
	return func(v codec.Value) codec.Value {
		if v.Kind() == codec.KindInstant {
			day := days.of(v.UnixMilli())
			bucket, ok := byDay[day]
			if !ok {
				bucket = codec.Text(label(time.Unix(day*secondsPerDay, 0).UTC()))
				byDay[day] = bucket
			}
			return bucket
		}
		date := v.Bytes()
		if v.Kind() != codec.KindText || len(date) < len(time.DateOnly) {
			return nil
		}
		var digits uint64
		for _, i := range [...]int{0, 1, 2, 3, 5, 6, 8, 9} {
			digits = digits<<8 | uint64(date[i])
		}
		bucket, ok := byDate[digits]
		if !ok {
			if day, err := time.Parse(time.DateOnly, string(date[:len(time.DateOnly)])); err == nil {
				bucket = codec.Text(label(day))
			}
			byDate[digits] = bucket
		}
		return bucket
	}
}

// localDays counts days since 1970 in a zone, remembering the last offset from
// UTC and the seconds for which it holds.
type localDays struct {
	zone                *time.Location
	from, below, offset int64
}

func (d *localDays) of(unixMilli int64) int64 {
	second := floorDiv(unixMilli, 1000)
	if second < d.from || second >= d.below {
		t := time.Unix(second, 0).In(d.zone)
		_, offset := t.Zone()
		d.from, d.below, d.offset = math.MinInt64, math.MaxInt64, int64(offset)
		start, end := t.ZoneBounds()
		if !start.IsZero() {
			d.from = start.Unix()
		}
		if !end.IsZero() {
			d.below = end.Unix()
		}
	}
	return floorDiv(second+d.offset, secondsPerDay)
}

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}
