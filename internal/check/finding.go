// Package check runs the checks of tailrace check, and collects their findings: what would keep a mirror or a connector
// from running, and the fix for each problem. It also has Error, the error that carries its fix. It knows no database.
package check

import "github.com/tailrace-cdc/tailrace/internal/ui/humanize"

// Level is how much a Finding matters.
type Level string

// These are the levels of findings. Only a Problem keeps something from running.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one thing that a check has found. It holds no secret, and no control character except the line feeds of
// its Fix.
type Finding struct {
	Area  string `json:"area"`
	Level Level  `json:"level"`
	// Problem says what was found, even if that is OK.
	Problem string `json:"problem"`
	// Fix may be empty. A line of it that ends in a semicolon is SQL.
	Fix string `json:"remedy"`
}

// Count returns how many findings have a level.
func Count(findings []Finding, level Level) (n int) {
	for _, f := range findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Under prefixes the area of each finding with the name of what the findings are about.
func Under(name string, findings []Finding) []Finding {
	for i := range findings {
		findings[i].Area = humanize.Printable(name) + ": " + findings[i].Area
	}
	return findings
}
