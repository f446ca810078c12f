package mirror

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Value is a field of a Config that can be read from, and written as, the text of a flag or a property.
type Value interface {
	Set(string) error
	String() string
	Type() string
}

type text string

func (t *text) String() string { return string(*t) }
func (t *text) Type() string   { return "string" }

func (t *text) Set(value string) error {
	*t = text(value)
	return nil
}

// choice is a text that is one of some words, or empty if none is given. Set takes a word in any letter case.
type choice struct {
	chosen *string
	words  []string
}

func (c choice) String() string { return *c.chosen }
func (c choice) Type() string   { return "string" }

func (c choice) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(c.words, value) {
		return fmt.Errorf("write one of %s", strings.Join(c.words, ", "))
	}
	*c.chosen = value
	return nil
}

type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "number" }

func (c *count) Set(value string) error {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return errors.New("write a whole number, such as 4")
	}
	*c = count(n)
	return nil
}

// gapRule is the value of on.gap. It is true for recopy.
type gapRule bool

func (g *gapRule) Type() string { return "string" }

func (g *gapRule) String() string {
	if *g {
		return "recopy"
	}
	return "stop"
}

func (g *gapRule) Set(value string) error {
	*g = gapRule(strings.EqualFold(value, "recopy"))
	if !strings.EqualFold(value, g.String()) {
		return errors.New("write stop or recopy")
	}
	return nil
}

// byteSize is a size in Postgres's units, which are powers of 1,024. The unit is required, because a forgotten unit
// would make a ceiling so low that the slot is dropped.
type byteSize uint64

var (
	sizeForm   = regexp.MustCompile(`^(?i)([0-9]{1,7}) ?([MGT])i?B$`)
	sizeShifts = map[string]int{"M": 20, "G": 30, "T": 40}
)

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	for _, unit := range []string{"T", "G", "M"} {
		if n := *b >> sizeShifts[unit]; n > 0 && n<<sizeShifts[unit] == *b {
			return fmt.Sprintf("%d%sB", n, unit)
		}
	}
	return "0"
}

func (b *byteSize) Set(value string) error {
	switch parts := sizeForm.FindStringSubmatch(value); {
	case value == "0":
		*b = 0
	case parts == nil:
		return errors.New("write a whole number of MB, GB or TB, such as 50GB")
	default:
		n, _ := strconv.ParseUint(parts[1], 10, 64)
		*b = byteSize(n << sizeShifts[strings.ToUpper(parts[2])])
	}
	return nil
}

// List is a Value of comma-separated names. It keeps the double quotes that SQL names need.
type List []string

var listItem = regexp.MustCompile(`("[^"]*"|[^,])+`)

func (l *List) String() string { return strings.Join(*l, ",") }

// Type implements Value.
func (l *List) Type() string { return "list" }

// Set appends the comma-separated names to the list.
func (l *List) Set(value string) error { return l.add(listItem, value) }

// add appends the items of a text that a regular expression finds.
func (l *List) add(item *regexp.Regexp, value string) error {
	before := len(*l)
	for _, item := range item.FindAllString(value, -1) {
		if item = strings.TrimSpace(item); item != "" {
			*l = append(*l, item)
		}
	}
	// An empty variable in a script must not come to mean "everything".
	if len(*l) == before {
		return errors.New("the list is empty")
	}
	return nil
}

// typeList is a List whose items may have commas in parentheses, as numeric(12,2) does.
type typeList []string

var typeItem = regexp.MustCompile(`("[^"]*"|\([^()]*\)|[^,])+`)

func (l *typeList) String() string         { return (*List)(l).String() }
func (l *typeList) Type() string           { return "list" }
func (l *typeList) Set(value string) error { return (*List)(l).add(typeItem, value) }

// filterList is a list of row filters, which have semicolons between them.
type filterList []string

var filterItem = regexp.MustCompile(`("[^"]*"|'[^']*'|[^;])+`)

func (l *filterList) String() string         { return strings.Join(*l, "; ") }
func (l *filterList) Type() string           { return "list" }
func (l *filterList) Set(value string) error { return (*List)(l).add(filterItem, value) }

// toggle is a setting that is on or off.
type toggle bool

func (t *toggle) String() string { return strconv.FormatBool(bool(*t)) }
func (t *toggle) Type() string   { return "bool" }
func (t *toggle) Set(value string) error {
	*t = toggle(strings.EqualFold(value, "true"))
	if !strings.EqualFold(value, t.String()) {
		return errors.New("write true or false")
	}
	return nil
}

// Span is a Value of a duration that may also be given in days.
type Span time.Duration

const day = 24 * time.Hour

// Type implements Value.
func (s *Span) Type() string { return "duration" }

func (s *Span) String() string {
	if d := time.Duration(*s); d == 0 || d%day != 0 {
		return d.String()
	}
	return fmt.Sprintf("%dd", time.Duration(*s)/day)
}

// Set implements Value.
func (s *Span) Set(value string) error {
	days, rest, inDays := strings.Cut(value, "d")
	if !inDays {
		days, rest = "0", value
	} else if rest == "" {
		rest = "0"
	}
	n, daysErr := strconv.ParseUint(days, 10, 16)
	d, restErr := time.ParseDuration(rest)
	if total := time.Duration(n)*day + d; daysErr == nil && restErr == nil && d >= 0 && total >= 0 {
		*s = Span(total)
		return nil
	}
	return errors.New("write a length of time such as 7d, 12h or 30s, with no quotes and no comment after it")
}
