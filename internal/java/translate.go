package java

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// asciiClasses are the members of the classes that Java confines to ASCII, or defines unlike regexp2. The key is the
// letter or the name that follows the backslash.
var asciiClasses = map[string]string{
	"d": `0-9`, "w": `a-zA-Z0-9_`, "s": ` \t-\r`,
	"h": ` \t\xA0\u1680\u180E\u2000-\u200A\u202F\u205F\u3000`, "v": `\n-\r\x85\u2028\u2029`,
	"Lower": `a-z`, "Upper": `A-Z`, "Alpha": `a-zA-Z`, "Digit": `0-9`, "Alnum": `a-zA-Z0-9`,
	"XDigit": `0-9a-fA-F`, "ASCII": `\x00-\x7F`, "Cntrl": `\x00-\x1F\x7F`, "Blank": ` \t`, "Space": ` \t-\r`,
	"Graph": `!-~`, "Print": ` -~`, "Punct": `!-/:-@\[-\x60{-~`,
}

var (
	quoted     = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.`)
	namedGroup = regexp.MustCompile(`^\?<([a-zA-Z][a-zA-Z0-9]*)>`)
	plainGroup = regexp.MustCompile(`^\?(?:<?[=!]|>)`)
	flagGroup  = regexp.MustCompile(`^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)
	repetition = regexp.MustCompile(`^\d+(?:,\d*)?}`)
	codePoint  = regexp.MustCompile(`^(?:x\{([[:xdigit:]]{1,6})}|x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|0([0-3][0-7]{2}|[0-7]{1,2}))`)
	className  = regexp.MustCompile(`^[pP](?:\{(?:Is|script=|sc=|gc=)?([\w=]+)}|(\w))`)
	namedBack  = regexp.MustCompile(`^k<(\w+)>`)
)

// flags holds the flags that are in force at one place in an expression.
type flags struct{ fold, unicodeFold, dotAll, comments bool }

// translator rewrites Java's syntax as regexp2's. Named groups become plain groups, which keeps their numbers. The
// first error empties the input.
type translator struct {
	rest string
	flags
	outer  []flags
	groups []string
	err    error
}

func translate(expr string, initial flags) (translated string, groups []string, err error) {
	t := translator{rest: quoted.ReplaceAllStringFunc(expr, unquote), flags: initial, groups: []string{""}}
	var out strings.Builder
	for t.skipComments(); t.rest != ""; t.skipComments() {
		out.WriteString(t.token())
	}
	return out.String(), t.groups, t.err
}

// unquote replaces the characters between \Q and \E with escapes.
func unquote(escape string) (escaped string) {
	text, ok := strings.CutPrefix(escape, `\Q`)
	if !ok {
		return escape
	}
	for _, r := range strings.TrimSuffix(text, `\E`) {
		escaped += fmt.Sprintf(`\x{%x}`, r)
	}
	return escaped
}

func (t *translator) fail(format string, args ...any) string {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	t.rest = ""
	return ""
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) accept(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) startsWithAny(chars string) bool {
	return t.rest != "" && strings.IndexByte(chars, t.rest[0]) >= 0
}

func (t *translator) match(re *regexp.Regexp) []string {
	m := re.FindStringSubmatch(t.rest)
	if m != nil {
		t.rest = t.rest[len(m[0]):]
	}
	return m
}

func (t *translator) skipComments() {
	for t.comments {
		t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r")
		if !t.accept("#") {
			return
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
}

func (t *translator) token() string {
	switch r := t.next(); r {
	case '\\':
		return t.escape()
	case '[':
		return t.class()
	case '(':
		return t.group()
	case ')':
		if len(t.outer) == 0 {
			return t.fail("a ) closes nothing")
		}
		t.flags, t.outer = t.outer[len(t.outer)-1], t.outer[:len(t.outer)-1]
		return ")"
	case '{':
		if m := t.match(repetition); m != nil {
			return "{" + m[0]
		}
		return t.fail("a { starts no repetition")
	case '.':
		if t.dotAll {
			return `[\s\S]`
		}
		return `[^\n\r\x85\u2028\u2029]`
	case '^', '$', '|', '*', '+', '?':
		return string(r)
	default:
		return t.literal(r)
	}
}

func (t *translator) literal(r rune) string {
	if r > unicode.MaxASCII && t.fold && !t.unicodeFold {
		return "(?-i:" + escapeRune(r) + ")"
	}
	return escapeRune(r)
}

// escapeRune writes a character so that it stands for itself anywhere in an expression.
func escapeRune(r rune) string {
	if r > unicode.MaxASCII {
		return string(r)
	}
	return fmt.Sprintf(`\x%02x`, r)
}

func (t *translator) group() string {
	t.outer = append(t.outer, t.flags)
	if m := t.match(namedGroup); m != nil {
		if slices.Contains(t.groups, m[1]) {
			return t.fail("two groups are named %s", m[1])
		}
		t.groups = append(t.groups, m[1])
		return "("
	}
	if m := t.match(plainGroup); m != nil {
		return "(" + m[0]
	}
	if m := t.match(flagGroup); m != nil {
		on, off := t.setFlags(m[1], true), t.setFlags(m[2], false)
		if m[3] == ")" {
			t.outer = t.outer[:len(t.outer)-1]
		}
		return "(?" + on + "-x" + off + m[3] // The -x keeps the list of flags from being empty.
	}
	if t.accept("?") {
		return t.fail("(? starts no kind of group; a group's name is letters and digits")
	}
	t.groups = append(t.groups, "")
	return "("
}

// setFlags turns flags on or off, and returns the letters that regexp2 must see too.
func (t *translator) setFlags(letters string, on bool) (passed string) {
	for _, letter := range letters {
		switch letter {
		case 'i':
			t.fold, passed = on, passed+"i"
		case 'm':
			passed += "m"
		case 'u':
			t.unicodeFold = on
		case 's':
			t.dotAll = on
		case 'x':
			t.comments = on
		default:
			return t.fail("the flag %c is not supported", letter)
		}
	}
	return passed
}

// escape reads what follows a backslash outside a class.
func (t *translator) escape() string {
	if m := t.match(namedBack); m != nil {
		return fmt.Sprintf(`\k<%d>`, slices.Index(t.groups, m[1]))
	}
	switch {
	case t.startsWithAny("123456789"):
		var group int
		group, t.rest = groupNumber(t.rest, len(t.groups))
		return fmt.Sprintf(`\k<%d>`, group)
	case t.startsWithAny("bBAGzZRX"):
		return `\` + string(t.next())
	}
	if class, ok := t.namedClass(); ok {
		return class
	}
	return t.literal(t.escapedRune())
}

// namedClass reads a class such as d or p{Alpha}, if one follows the backslash.
func (t *translator) namedClass() (class string, ok bool) {
	var name string
	negated := t.startsWithAny("PDWSHV")
	if m := t.match(className); m != nil {
		if name = m[1] + m[2]; len(name) == 1 || asciiClasses[name] == "" || strings.Contains(m[0], "{Is") {
			return `\` + m[0][:1] + "{" + name + "}", true
		}
	} else if t.startsWithAny("dDwWsShHvV") {
		name = strings.ToLower(string(t.next()))
	} else {
		return "", false
	}
	if negated {
		return "[^" + asciiClasses[name] + "]", true
	}
	return "[" + asciiClasses[name] + "]", true
}

// escapedRune reads the single character that follows a backslash.
func (t *translator) escapedRune() rune {
	if m := t.match(codePoint); m != nil {
		digits, base := m[1]+m[2]+m[3], 16
		if digits == "" {
			digits, base = m[4], 8
		}
		n, _ := strconv.ParseInt(digits, base, 32)
		return rune(n)
	}
	if t.rest == "" {
		t.err = errors.New("it ends in a backslash")
	}
	r := t.next()
	switch control := strings.IndexRune("tnrfae", r); {
	case control >= 0:
		return rune("\t\n\r\f\a\x1b"[control])
	case r == 'c':
		return t.next() ^ 64
	case r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		t.fail(`\%c is not a supported escape`, r)
	}
	return r
}

// class reads a character class, up to its closing bracket. Java's classes nest and intersect, which regexp2 can only
// express with alternatives and lookaheads.
func (t *translator) class() string {
	negated := t.accept("^")
	var (
		ranges, required string
		nested           []string
	)
	union := func() string {
		if ranges != "" {
			nested = append(nested, "["+ranges+"]")
		}
		either := "(?>" + strings.Join(nested, "|") + ")"
		ranges, nested = "", nil
		return either
	}
	for first := true; first || !t.accept("]"); first = false {
		switch {
		case t.rest == "":
			return t.fail("a [ is not closed")
		case t.accept("["):
			nested = append(nested, t.class())
		case t.accept("&&"):
			required += "(?=" + union() + ")"
		default:
			if span, class := t.member(); class != "" {
				nested = append(nested, class)
			} else {
				ranges += span
			}
		}
		t.skipComments()
	}
	switch {
	case negated && required == "" && nested == nil:
		return "[^" + ranges + "]"
	case negated:
		return "(?:(?!" + required + union() + `)[\s\S])`
	case required == "" && nested == nil:
		return "[" + ranges + "]"
	default:
		return "(?:" + required + union() + ")"
	}
}

// member reads a character, a range or a named class inside brackets.
func (t *translator) member() (span, class string) {
	low := t.next()
	if low == '\\' {
		if class, ok := t.namedClass(); ok {
			return "", class
		}
		low = t.escapedRune()
	}
	if len(t.rest) < 2 || t.rest[1] == ']' || t.rest[1] == '[' || !t.accept("-") {
		return escapeRune(low), ""
	}
	high := t.next()
	if high == '\\' {
		high = t.escapedRune()
	}
	return escapeRune(low) + "-" + escapeRune(high), ""
}
