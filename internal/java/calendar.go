package java

import "time"

const secondsPerDay = 24 * 60 * 60

// gregorianReform is the day before which java.util's calendar is Julian. Go's calendar is Gregorian throughout.
var gregorianReform = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)

// The Julian calendar repeats every four years, and from 1901 to 2099 it is a
// constant 13 days behind the Gregorian. Dates are converted within that span.
const (
	julianCycle = (4*365 + 1) * secondsPerDay
	julianLag   = 13 * secondsPerDay
)

// Date returns the day of an instant in UTC, in java.util's calendar. The year before 1 is 0.
func Date(t time.Time) (year int, month time.Month, day int) {
	if !t.Before(gregorianReform) {
		return t.UTC().Date()
	}
	seconds := t.Unix() - julianLag
	year, month, day = time.Unix(seconds%julianCycle, 0).UTC().Date()
	return year + 4*int(seconds/julianCycle), month, day
}

// midnight is the inverse of Date. A month or day out of range carries over.
func midnight(year int, month time.Month, day int) time.Time {
	if t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC); !t.Before(gregorianReform) {
		return t
	}
	cycles := (year - 1970) / 4
	near := time.Date(year-4*cycles, month, day, 0, 0, 0, 0, time.UTC)
	return time.Unix(near.Unix()+int64(cycles)*julianCycle+julianLag, 0).UTC()
}

func yearDay(t time.Time) int {
	year, _, _ := Date(t)
	return int((t.Unix()-midnight(year, time.January, 1).Unix())/secondsPerDay) + 1
}

// week numbers weeks as the United States do: a week belongs to the year of its Saturday.
func week(t time.Time) (year, number int) {
	saturday := t.AddDate(0, 0, int(time.Saturday-t.Weekday()))
	year, _, _ = Date(saturday)
	return year, (yearDay(saturday) + 6) / 7
}
