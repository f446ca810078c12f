package driver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// stageTimeout keeps one unreachable pipeline stage from hiding the others.
const stageTimeout = 20 * time.Second

// Report gathers what tailrace mirror describe shows of the pipeline stages and the tables.
type Report struct {
	Stages []Stage
	Tables []TableState
	// Redact returns an error's text without secrets.
	Redact func(error) string
}

// Measure adds the pipeline stage that a function fills in. An error becomes that stage's Problem.
func (r *Report) Measure(ctx context.Context, name string, measure func(context.Context, *Stage) error) {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	stage := Stage{Name: name}
	if err := measure(ctx, &stage); err != nil {
		stage.Problem = r.Redact(err)
	}
	r.Stages = append(r.Stages, stage)
}

// HasTable reports whether the report lists a table with the given name.
func (r *Report) HasTable(name string) bool {
	return slices.ContainsFunc(r.Tables, func(t TableState) bool { return t.Name == name })
}

// Stage is one step of a change's path from the source to the target.
type Stage struct {
	Name string `json:"name"`
	// Lag is nil where there is none to measure.
	Lag     *Lag   `json:"lag,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Lag is what waits at a Stage. Seconds is the age of the oldest item, where that is known.
type Lag struct {
	Count   uint64  `json:"count"`
	Unit    string  `json:"unit"`
	Seconds float64 `json:"seconds,omitempty"`
}

func (l *Lag) String() string {
	switch {
	case l == nil:
		return "-"
	case l.Unit == "bytes":
		return humanize.Bytes(l.Count)
	case l.Seconds > 0:
		return fmt.Sprintf("%d %s, %s", l.Count, humanize.Plural(l.Count, l.Unit), time.Duration(l.Seconds)*time.Second)
	default:
		return fmt.Sprintf("%d %s", l.Count, humanize.Plural(l.Count, l.Unit))
	}
}

// Following is the State of a table whose changes reach the target.
const Following = "following"

// TableState is the state of one table.
type TableState struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`

	// ID and Lineage identify the table in the last checkpoint.
	ID      string `json:"-"`
	Lineage string `json:"-"`
}
