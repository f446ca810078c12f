package mirror

import (
	"io"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

// These are the states that a mirror can have in addition to those of its process, which are metastore.States.
const (
	// Unknown is the state of a mirror whose metastore cannot be read.
	Unknown = "unknown"
	created = "created"
	failed  = "failed"
	dropped = "dropped"
)

// Description is the state of a mirror, as tailrace mirror describe shows it. Its JSON is promised to users.
type Description struct {
	Name  string `json:"name"`
	State string `json:"state"`
	Error string `json:"error,omitempty"`
	// SeenAt is when a process last reported.
	SeenAt   time.Time           `json:"seen_at,omitzero"`
	Settings properties.Set      `json:"settings,omitempty"`
	Stages   []driver.Stage      `json:"stages,omitempty"`
	Tables   []driver.TableState `json:"tables,omitempty"`
}

// Fail records a worker's report that the mirror has failed, unless the mirror has reported an error itself.
func (d *Description) Fail(cause string) {
	if d.Error == "" || d.State == Unknown {
		d.State, d.Error = failed, cause
	}
}

// Print writes the description for a person to read.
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

// PrintList writes a line for each mirror.
func PrintList(to io.Writer, all []Description) error {
	rows := [][]string{{"MIRROR", "STATE", ""}}
	for _, d := range all {
		rows = append(rows, []string{d.Name, d.State, d.Error})
	}
	return console.Rows(to, rows)
}
