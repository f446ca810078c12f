package envelope

import "time"

// parseUsualTimestamp reads YYYY-MM-DD HH:MM:SS[.ffffff] and then a given zone, which is the form of nearly every
// timestamp. It takes a third of a scanner's time, and reports false for any other form.
func parseUsualTimestamp(text []byte, zone string) (m moment, ok bool) {
	end := len(text) - len(zone)
	if end < len(time.DateTime) || string(text[end:]) != zone ||
		text[4] != '-' || text[7] != '-' || text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return m, false
	}
	century, year, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	hour, minute, second := twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:])
	micros, ok := parseFraction(text[len(time.DateTime):end])
	if !ok || century|year|day|hour|minute|second < 0 || century+year == 0 || month < 1 || month > 12 {
		return m, false
	}
	clock := hour*microsPerHour + minute*microsPerMinute + second*microsPerSecond + micros
	return moment{days: daysSince1970(100*century+year, month, day), clock: clock}, true
}

// twoDigits returns the number in the first two bytes, or -1.
func twoDigits(text []byte) int64 {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int64(10*tens + ones)
}

// parseFraction reads nothing, or a point and up to six digits, as microseconds.
func parseFraction(text []byte) (micros int64, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	units := [...]int64{100_000, 10_000, 1000, 100, 10, 1}
	digits := text[1:]
	if text[0] != '.' || len(digits) == 0 || len(digits) > len(units) {
		return 0, false
	}
	for i, digit := range digits {
		if digit-'0' > 9 {
			return 0, false
		}
		micros += int64(digit-'0') * units[i]
	}
	return micros, true
}

// daysSince1970 counts the days up to a date from the year 1 on. Its years begin in March, so a leap day ends one.
func daysSince1970(year, month, day int64) int64 {
	const daysBefore1970 = 719_468 // from 1 March of the year 0
	if month -= 3; month < 0 {
		year, month = year-1, month+12
	}
	return 365*year + year/4 - year/100 + year/400 + (153*month+2)/5 + day - 1 - daysBefore1970
}
