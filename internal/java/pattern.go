package java

import (
	"errors"
	"fmt"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// matchTimeout ends a match that backtracks without end.
const matchTimeout = 2 * time.Second

// Pattern is a java.util.regex.Pattern. It is safe for concurrent use.
type Pattern struct {
	expr            string
	anywhere, whole *regexp2.Regexp
	// groups has the name of each group by its number, or "".
	groups []string
}

// Compile reads a regular expression in Java's syntax.
func Compile(expr string) (*Pattern, error) { return compile(expr, flags{}, regexp2.None) }

// CompileFold is Compile with CASE_INSENSITIVE, which folds ASCII letters only.
func CompileFold(expr string) (*Pattern, error) {
	return compile(expr, flags{fold: true}, regexp2.IgnoreCase)
}

func compile(expr string, initial flags, options regexp2.RegexOptions) (*Pattern, error) {
	translated, groups, err := translate(expr, initial)
	p := &Pattern{expr: expr, groups: groups}
	if err == nil {
		p.anywhere, err = regexp2.Compile(translated, options)
	}
	if err == nil {
		p.whole, err = regexp2.Compile(`\A(?:`+translated+`)\z`, options)
	}
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf(cause.Code.String(), cause.Args...) // The full message would quote the translated expression.
	}
	if err != nil {
		return nil, fmt.Errorf("%.200q is not a usable regular expression: %w", expr, err)
	}
	p.anywhere.MatchTimeout, p.whole.MatchTimeout = matchTimeout, matchTimeout
	return p, nil
}

// String returns the expression as it was written.
func (p *Pattern) String() string { return p.expr }

// Matches reports whether the whole of s matches.
func (p *Pattern) Matches(s string) (bool, error) {
	ok, err := p.whole.MatchString(s)
	if err != nil {
		return false, p.timeoutError(s)
	}
	return ok, nil
}

func (p *Pattern) timeoutError(s string) error {
	return check.Errorf("regular expression %.200q backtracks too much on %.200q", p.expr, s).WithFix("remove its nested repetitions")
}
