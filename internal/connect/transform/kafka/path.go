package kafka

import (
	"regexp"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var syntaxOption = properties.Definition{Name: "field.syntax.version", Default: "V1", Choices: []string{"V1", "V2"}}

// backticked matches a step in backticks. It ends at the first backtick that
// has a dot or nothing after it, and no backslash before.
var backticked = regexp.MustCompile("(?s)^`(|.*?[^\\\\])`(\\.|$)")

// path parses the name of a field. In syntax V2, dots separate the names of nested fields.
func path(c smt.Config, option, text string) (steps smt.Path) {
	if c.Text(syntaxOption.Name) == "V1" {
		return smt.Path{text}
	}
	for more := true; more; {
		var step string
		if !strings.HasPrefix(text, "`") {
			step, text, more = strings.Cut(text, ".")
		} else if m := backticked.FindStringSubmatch(text); m != nil {
			step, text, more = strings.ReplaceAll(m[1], "\\`.", "`."), text[len(m[0]):], m[2] != ""
		} else {
			c.Fail(option, "opens a backtick that it does not close").WithFix("close it before a dot or at the end")
			return nil
		}
		steps = append(steps, step)
	}
	return steps
}
