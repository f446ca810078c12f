package java

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Replacement is a Pattern with the text that replaces its match.
type Replacement struct {
	*Pattern
	// The text is literals[0], group references[0], literals[1], and so on.
	literals   []string
	references []int
}

// Replacement reads a text in which $1 and ${name} stand for groups, and a backslash quotes the next character. It
// reports at once the mistakes that Java reports only at the first match.
func (p *Pattern) Replacement(text string) (*Replacement, error) {
	r := &Replacement{Pattern: p, literals: []string{""}}
	for text != "" {
		if text[0] == '$' {
			group, rest, err := p.reference(text[1:])
			if err != nil {
				return nil, err
			}
			r.references, r.literals, text = append(r.references, group), append(r.literals, ""), rest
			continue
		}
		if text = strings.TrimPrefix(text, `\`); text == "" {
			return nil, check.Errorf("the replacement ends in a backslash").WithFix(`remove it, or write \\`)
		}
		r.literals[len(r.literals)-1] += text[:1]
		text = text[1:]
	}
	return r, nil
}

// reference reads what follows a dollar sign.
func (p *Pattern) reference(text string) (group int, rest string, err error) {
	if braced, ok := strings.CutPrefix(text, "{"); ok {
		name, rest, closed := strings.Cut(braced, "}")
		if group = slices.Index(p.groups, name); group < 1 || name == "" || !closed {
			return 0, "", check.Errorf("%.200q has no group named %.80q", p.expr, name).WithFix("name one with (?<name>...)")
		}
		return group, rest, nil
	}
	if text == "" || !isDigit(text[0]) {
		return 0, "", check.Errorf("a $ in the replacement names no group").WithFix(`write $1, ${name} or \$`)
	}
	if group, rest = groupNumber(text, len(p.groups)); group >= len(p.groups) {
		return 0, "", check.Errorf("%.200q has no group %d", p.expr, group).WithFix("put the part to keep in parentheses")
	}
	return group, rest, nil
}

// groupNumber reads one digit, and then more digits for as long as they make a number below limit.
func groupNumber(text string, limit int) (group int, rest string) {
	group, rest = int(text[0]-'0'), text[1:]
	for rest != "" && isDigit(rest[0]) && group*10+int(rest[0]-'0') < limit {
		group, rest = group*10+int(rest[0]-'0'), rest[1:]
	}
	return group, rest
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// ReplaceFirst is Matcher.replaceFirst. The first match may be shorter than s
// even where the whole of s Matches.
func (r *Replacement) ReplaceFirst(s string) (string, error) {
	match, err := r.anywhere.FindStringMatch(s)
	if err != nil {
		return "", r.timeoutError(s)
	}
	if match == nil {
		return s, nil
	}
	start, length := match.ByteRange()
	replaced := s[:start] + r.literals[0]
	for i, group := range r.references {
		replaced += match.GroupByNumber(group).String() + r.literals[i+1]
	}
	return replaced + s[start+length:], nil
}
