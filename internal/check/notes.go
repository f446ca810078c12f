package check

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Notes collect a check's findings in one area. They are safe for concurrent use.
type Notes struct {
	area string
	*findingList
}

// findingList holds the findings that the Notes of all areas share.
type findingList struct {
	redact func(string) string

	mu       sync.Mutex
	findings []Finding
}

// NewNotes returns empty Notes. The function redact removes secrets from a text, and may be nil.
func NewNotes(area string, redact func(string) string) Notes {
	if redact == nil {
		redact = func(text string) string { return text }
	}
	return Notes{area, &findingList{redact: redact}}
}

// In returns Notes that add to the same findings, under another area.
func (n Notes) In(area string) Notes { return Notes{area, n.findingList} }

// Findings returns the findings so far, of all areas.
func (n Notes) Findings() []Finding {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.findings)
}

// OK notes something that is in order.
func (n Notes) OK(format string, args ...any) { n.Add(OK, fmt.Sprintf(format, args...)) }

// Add notes a finding, with the lines of its fix. It leaves out a duplicate, and a finding whose fix is a statement
// that has been given already.
func (n Notes) Add(level Level, problem string, fix ...string) {
	lines := make([]string, len(fix))
	for i, line := range fix {
		lines[i] = humanize.Printable(n.redact(line))
	}
	f := Finding{n.area, level, humanize.Printable(n.redact(problem)), strings.Join(lines, "\n")}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.ContainsFunc(n.findings, f.repeats) {
		n.findings = append(n.findings, f)
	}
}

func (f Finding) repeats(other Finding) bool {
	oneStatement := strings.HasSuffix(f.Fix, ";") && !strings.Contains(f.Fix, "\n")
	return f == other || (oneStatement && f.Fix == other.Fix && f.Level == other.Level)
}

// Report notes an error, or each part of a joined error. It reports whether all of them can be tolerated.
func (n Notes) Report(err error) (tolerable bool) {
	if err == nil {
		return true
	}
	if parts := joined(err); parts != nil {
		tolerable = true
		for _, part := range parts {
			tolerable = n.Report(part) && tolerable
		}
		return tolerable
	}
	e, level := Split(err), Problem
	if e.Tolerable {
		level = Warning
	}
	switch {
	case e.Statement == "":
		n.Add(level, e.Problem, e.Fix)
	case e.Fix == RunStatement:
		n.Add(level, e.Problem, e.Statement+";")
	case strings.HasSuffix(e.Fix, ": %s"):
		n.Add(level, e.Problem, strings.TrimSuffix(e.Fix, " %s"), e.Statement+";")
	default:
		n.Add(level, e.Problem, strings.Replace(e.Fix, "%s", "this", 1)+":", e.Statement+";")
	}
	return e.Tolerable
}

// joined returns the parts of an error that errors.Join made. It returns nil for a single message that wraps several
// errors.
func joined(err error) []error {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		if parts := several.Unwrap(); len(parts) > 0 && errors.Join(parts...).Error() == err.Error() {
			return parts
		}
	}
	return nil
}

// Logger returns a logger whose warnings become findings, so that a check shows everything that a run would log.
func (n Notes) Logger() *slog.Logger { return slog.New(findingHandler{n}) }

// findingHandler is the slog.Handler that turns warnings into findings.
type findingHandler struct{ notes Notes }

func (findingHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (o findingHandler) WithAttrs([]slog.Attr) slog.Handler { return o }
func (o findingHandler) WithGroup(string) slog.Handler      { return o }

func (o findingHandler) Handle(_ context.Context, r slog.Record) error {
	problem, fix := r.Message, ""
	var about []string
	for a := range r.Attrs {
		if a.Key == "fix" {
			fix = a.Value.String()
		} else {
			about = append(about, a.Key+" "+a.Value.String())
		}
	}
	if about != nil {
		problem = strings.Join(about, ", ") + ": " + problem
	}
	o.notes.Add(Warning, problem, fix)
	return nil
}
