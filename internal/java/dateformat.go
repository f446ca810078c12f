package java

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// DateFormat is a SimpleDateFormat in UTC and in the locale en_US.
type DateFormat struct {
	pattern string
	parts   []datePart
}

// datePart is a run of one pattern letter, or else a literal text.
type datePart struct {
	letter byte
	count  int
	text   string
}

// NewDateFormat reads a pattern such as yyyy-MM-dd'T'HH:mm.
func NewDateFormat(pattern string) (*DateFormat, error) {
	parts, err := splitDatePattern(pattern, "GyYMLwWDdFEuaHkKhmsSzZX")
	if err != nil {
		return nil, err
	}
	return &DateFormat{pattern, parts}, nil
}

func splitDatePattern(pattern, letters string) (parts []datePart, err error) {
	quoted := false
	for rest := pattern; rest != ""; {
		c, size := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			parts, size = append(parts, datePart{text: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			parts = append(parts, datePart{text: rest[:1]})
		default:
			size = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if strings.IndexByte(letters, c) < 0 || c == 'X' && size > 3 {
				return nil, check.Errorf("%.80s means nothing in a date pattern", rest[:size]).WithFix("put text in single quotes")
			}
			parts = append(parts, datePart{letter: c, count: size})
		}
		rest = rest[size:]
	}
	if quoted {
		return nil, check.Errorf("the date pattern opens a quote that it does not close").WithFix("close it, or write '' for an apostrophe")
	}
	return parts, nil
}

// numeric reports whether a part is written in digits.
func (p datePart) numeric() bool {
	return strings.IndexByte("yYwWDdFuHkKhmsS", p.letter) >= 0 || (p.letter == 'M' || p.letter == 'L') && p.count < 3
}

// Format writes an instant, to the millisecond at most.
func (f *DateFormat) Format(t time.Time) string {
	t = t.UTC()
	var text []byte
	for _, p := range f.parts {
		if p.numeric() {
			text = fmt.Appendf(text, "%.*d", p.count, p.number(t))
		} else {
			text = append(text, p.word(t)...)
		}
	}
	return string(text)
}

func (p datePart) number(t time.Time) int {
	year, month, day := Date(t)
	switch p.letter {
	case 'y', 'Y':
		if p.letter == 'Y' {
			year, _ = week(t)
		} else if year < 1 {
			year = 1 - year
		}
		if p.count == 2 {
			return year % 100
		}
		return year
	case 'M', 'L':
		return int(month)
	case 'w':
		_, number := week(t)
		return number
	case 'W':
		return (day + int(time.Saturday-t.Weekday()) + 6) / 7
	case 'D':
		return yearDay(t)
	case 'd':
		return day
	case 'F':
		return (day + 6) / 7
	case 'u':
		return cmp.Or(int(t.Weekday()), 7)
	case 'H':
		return t.Hour()
	case 'k':
		return cmp.Or(t.Hour(), 24)
	case 'K':
		return t.Hour() % 12
	case 'h':
		return cmp.Or(t.Hour()%12, 12)
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	default:
		return t.Nanosecond() / int(time.Millisecond)
	}
}

func (p datePart) word(t time.Time) string {
	sized := func(short, long string) string {
		if p.count < 4 {
			return short
		}
		return long
	}
	switch year, month, _ := Date(t); p.letter {
	case 'G':
		if year < 1 {
			return "BC"
		}
		return "AD"
	case 'M', 'L':
		return sized(month.String()[:3], month.String())
	case 'E':
		return sized(t.Format("Mon"), t.Format("Monday"))
	case 'a':
		return t.Format("PM")
	case 'z':
		return sized("UTC", "Coordinated Universal Time")
	case 'Z':
		return "+0000"
	case 'X':
		return "Z"
	default:
		return p.text
	}
}
