// Package check finds all that would keep a mirror or a connector from
// running, and says what mends each thing. It only ever reads.
package check

import "github.com/tailrace-cdc/tailrace/internal/ui/humanize"

// Level is how much a Finding matters.
type Level string

// The levels. Only a Problem keeps something from running.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one thing that a check has found. It holds no secret, and no control character but the Remedy's line feeds.
type Finding struct {
	Area  string `json:"area"`
	Level Level  `json:"level"`
	// Problem says what was found, even if that is OK.
	Problem string `json:"problem"`
	// Fix may be empty. Those of its lines that end in a semicolon are SQL.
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

// Under puts the name of what the findings are about before each one's area.
func Under(name string, findings []Finding) []Finding {
	for i := range findings {
		findings[i].Area = humanize.Printable(name) + ": " + findings[i].Area
	}
	return findings
}
