package java

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// dateWords are the values of the fields that are written as words, in order.
var dateWords = map[byte][]string{
	'G': {"BC", "AD"},
	'a': {"AM", "PM"},
	'E': strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday"),
	'M': strings.Fields("January February March April May June July August September October November December"),
}

var (
	leadingNumber = regexp.MustCompile(`^-?\d{1,9}`)
	// Each of these expressions captures the sign, the hours and the minutes of an offset, if the zone has an offset.
	namedZone = regexp.MustCompile(`^(?:([+-])(\d\d)(\d\d)|(?i:GMT)(?:([+-])(\d\d?):(\d\d))?|(?i:UTC|Coordinated Universal Time))`)
	isoZones  = [...]*regexp.Regexp{
		1: regexp.MustCompile(`^(?:Z|([+-])(\d\d)())`),
		2: regexp.MustCompile(`^(?:Z|([+-])(\d\d)(\d\d))`),
		3: regexp.MustCompile(`^(?:Z|([+-])(\d\d):(\d\d))`),
	}
)

// dateFields has the value read for each pattern letter. Z has the offset in minutes.
type dateFields map[byte]int

// Parse reads a time, and is as lenient as Java: a field out of range carries over, so that six digits after the point
// count milliseconds, and text after the last part is ignored.
func (f *DateFormat) Parse(text string) (time.Time, error) {
	fields := dateFields{'G': 1, 'y': 1970, 'M': 1, 'd': 1}
	for i, p := range f.parts {
		var ok bool
		switch field := strings.TrimLeft(text, " \t"); {
		case p.letter == 0:
			text, ok = strings.CutPrefix(text, p.text)
		case strings.IndexByte("YwWF", p.letter) >= 0:
			return time.Time{}, check.Errorf("the week field %c of the pattern %q cannot be read", p.letter, f.pattern).
				WithFix("write y for the year")
		case p.numeric():
			end := len(field)
			if i+1 < len(f.parts) && f.parts[i+1].numeric() {
				end = min(end, max(0, p.count-(len(text)-len(field))))
			}
			digits := leadingNumber.FindString(field[:end])
			text, ok = field[len(digits):], fields.setNumber(p, digits)
		case p.letter == 'X':
			text, ok = fields.readZone(isoZones[p.count], field)
		case p.letter == 'z' || p.letter == 'Z':
			text, ok = fields.readZone(namedZone, field)
		default:
			text, ok = fields.readWord(p.letter, field)
		}
		if !ok {
			return time.Time{}, check.Errorf("the text does not fit the date pattern %q", f.pattern).WithFix("correct the pattern")
		}
	}
	return fields.instant(), nil
}

func (fields dateFields) setNumber(p datePart, digits string) bool {
	n, err := strconv.Atoi(digits)
	switch {
	case p.letter == 'y' && p.count <= 2 && len(digits) == 2 && n >= 0:
		earliest := time.Now().Year() - 80
		fields['y'] = earliest + (n+100-earliest%100)%100
	case p.letter == 'L':
		fields['M'] = n
	case p.letter == 'k' && n == 24:
		fields['H'] = 0
	case p.letter == 'k':
		fields['H'] = n
	case p.letter == 'h' && n == 12:
		fields['K'] = 0
	case p.letter == 'h':
		fields['K'] = n
	case p.letter == 'D':
		fields['M'], fields['d'] = 1, n
	default:
		fields[p.letter] = n
	}
	return err == nil
}

func (fields dateFields) readWord(letter byte, text string) (rest string, ok bool) {
	first := 0
	if letter == 'M' || letter == 'L' {
		letter, first = 'M', 1
	}
	for i, word := range dateWords[letter] {
		for _, form := range []string{word, word[:min(3, len(word))]} {
			if len(text) >= len(form) && strings.EqualFold(text[:len(form)], form) {
				fields[letter] = first + i
				return text[len(form):], true
			}
		}
	}
	return text, false
}

func (fields dateFields) readZone(form *regexp.Regexp, text string) (rest string, ok bool) {
	m := form.FindStringSubmatch(text)
	if m == nil {
		return text, false
	}
	for offset := range slices.Chunk(m[1:], 3) {
		hours, _ := strconv.Atoi(offset[0] + offset[1])
		minutes, _ := strconv.Atoi(offset[0] + offset[2])
		fields['Z'] += 60*hours + minutes
	}
	return text[len(m[0]):], true
}

func (fields dateFields) instant() time.Time {
	year := fields['y']
	if fields['G'] == 0 {
		year = 1 - year
	}
	hour, given := fields['H']
	if !given {
		hour = 12*fields['a'] + fields['K']
	}
	seconds := (int64(hour)*60+int64(fields['m']-fields['Z']))*60 + int64(fields['s'])
	start := midnight(year, time.Month(fields['M']), fields['d'])
	return time.UnixMilli(start.UnixMilli() + 1000*seconds + int64(fields['S'])).UTC()
}
