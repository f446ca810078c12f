package java

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// JodaFormat is a Joda-Time pattern, in English and in the ISO calendar.
type JodaFormat struct{ parts []datePart }

// NewJodaFormat reads a pattern such as 'year'=YYYY/'month'=MM.
func NewJodaFormat(pattern string) (*JodaFormat, error) {
	parts, err := splitDatePattern(pattern, "YyxwMDdeEaHkKhmsS")
	return &JodaFormat{parts}, err
}

// HasWords reports whether the locale matters to the pattern.
func (f *JodaFormat) HasWords() bool { return slices.ContainsFunc(f.parts, isJodaWord) }

func isJodaWord(p datePart) bool {
	return p.letter == 'E' || p.letter == 'a' || (p.letter == 'M' && p.count > 2)
}

// Format writes a time in its own zone.
func (f *JodaFormat) Format(t time.Time) string {
	// The letters that Joda-Time shares with SimpleDateFormat are formatted in UTC, so the wall clock is shifted to
	// UTC.
	_, east := t.Zone()
	clock := t.UTC().Add(time.Duration(east) * time.Second)
	var text []byte
	for _, p := range f.parts {
		switch {
		case p.letter == 0 || isJodaWord(p):
			text = append(text, p.word(clock)...)
		case p.letter == 'S':
			text = append(text, (clock.Format(".000")[1:] + strings.Repeat("0", p.count))[:p.count]...)
		default:
			text = fmt.Appendf(text, "%.*d", p.count, jodaNumber(p, clock))
		}
	}
	return string(text)
}

func jodaNumber(p datePart, t time.Time) int {
	year, week := t.ISOWeek()
	switch p.letter {
	case 'Y', 'y', 'x':
		if p.letter != 'x' {
			year = t.Year()
		}
		if p.count == 2 {
			return year % 100
		}
		return year
	case 'w':
		return week
	case 'e':
		return cmp.Or(int(t.Weekday()), 7)
	default:
		return p.number(t)
	}
}
