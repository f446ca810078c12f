package mirror

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/ui/console"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// The states of a mirror, beside those of its process.
const (
	// Unknown is that of one whose home cannot be read.
	Unknown = "unknown"
	created = "created"
	failed  = "failed"
	dropped = "dropped"
)

// Description is how a mirror stands. Its JSON is promised to users.
type Description struct {
	Name  string `json:"name"`
	State string `json:"state"`
	Error string `json:"error,omitempty"`
	// SeenAt is when a process last reported.
	SeenAt   time.Time      `json:"seen_at,omitzero"`
	Settings properties.Set `json:"settings,omitempty"`
	Stages   []Stage        `json:"stages,omitempty"`
	Tables   []TableState   `json:"tables,omitempty"`
}

// Fail takes the word of a worker that the mirror has failed, unless it has its own.
func (d *Description) Fail(cause string) {
	if d.Error == "" || d.State == Unknown {
		d.State, d.Error = failed, cause
	}
}

// Stage is one on the way of a change.
type Stage struct {
	Name string `json:"name"`
	// Lag is nil where there is none to measure.
	Lag     *Lag   `json:"lag,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Lag is what waits at a Stage. Seconds is the age of the oldest, where that is known.
type Lag struct {
	Count   uint64  `json:"count"`
	Unit    string  `json:"unit"`
	Seconds float64 `json:"seconds,omitempty"`
}

// TableState is that of one table.
type TableState struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`

	id, lineage string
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

// Print writes it for a person.
func (d Description) Print(to io.Writer) error {
	rows := [][]string{{"mirror", d.Name}, {"state", d.State}}
	if d.Error != "" {
		rows = append(rows, []string{"error", d.Error})
	}
	if !d.SeenAt.IsZero() {
		rows = append(rows, []string{"last report", d.SeenAt.Format(time.RFC3339)})
	}
	for _, key := range Keys(Alterable, Fixed) {
		if value, set := d.Settings[key]; set {
			rows = append(rows, []string{key, value})
		}
	}
	if d.Stages != nil {
		rows = append(rows, nil, []string{"STAGE", "BEHIND BY", ""})
	}
	for _, s := range d.Stages {
		rows = append(rows, []string{s.Name, s.Lag.String(), strings.Trim(s.Detail+"; "+strings.ReplaceAll(s.Problem, "\n", "; "), "; ")})
	}
	if d.Tables != nil {
		rows = append(rows, nil, []string{"TABLE", "STATE", ""})
	}
	for _, t := range d.Tables {
		rows = append(rows, []string{t.Name, t.State, t.Reason})
	}
	return console.Rows(to, rows)
}

// PrintList writes a line for each.
func PrintList(to io.Writer, all []Description) error {
	rows := [][]string{{"MIRROR", "STATE", ""}}
	for _, d := range all {
		rows = append(rows, []string{d.Name, d.State, d.Error})
	}
	return console.Rows(to, rows)
}
