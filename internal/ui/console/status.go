package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const barWidth = 20

func title(p metrics.PipelineStatus) string {
	if p.Task > 0 {
		return fmt.Sprintf("%s/%d", p.Name, p.Task)
	}
	return p.Name
}

// progress returns a progress bar during a snapshot, and otherwise the rate and the lag.
func progress(p metrics.PipelineStatus) string {
	if p.Snapshot == nil {
		return fmt.Sprintf("%s changes, %s/s, %s behind", humanize.Count(p.Changes), humanize.Count(p.Rate), humanize.Seconds(p.Lag()))
	}
	return fmt.Sprintf("%s, %s/s", bar(p.Snapshot), humanize.Count(p.Rate))
}

func bar(c *metrics.SnapshotProgress) string {
	switch {
	case c == nil:
		return ""
	case c.Estimate == 0:
		return humanize.Count(c.Rows) + " rows"
	}
	filled := int(c.Share() * barWidth)
	text := fmt.Sprintf("%s%s %2.0f%%  %s of about %s rows", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled),
		100*c.Share(), humanize.Count(c.Rows), humanize.Count(c.Estimate))
	if c.SecondsLeft > 0 {
		text += ", " + humanize.Seconds(c.SecondsLeft) + " left"
	}
	return text
}

// Overview writes a line for each pipeline, and then any errors and quarantined tables.
func Overview(to io.Writer, pipelines []metrics.PipelineStatus) error {
	rows, problems := [][]string{{"PIPELINE", "KIND", "STATE", "CHANGES", "PER SECOND", "LAG", "RETAINED WAL", ""}}, [][]string{nil}
	for _, p := range pipelines {
		retained := "-"
		if p.Slot != nil {
			retained = humanize.Bytes(p.Slot.Retained)
		}
		rows = append(rows, []string{
			title(p), string(p.Kind), string(p.State), humanize.Count(p.Changes), humanize.Count(p.Rate),
			humanize.Seconds(p.Lag()), retained, bar(p.Snapshot),
		})
		problems = append(problems, labelled(title(p)+":", p.Error)...)
		for _, t := range p.Tables {
			if t.State == metrics.TableQuarantined {
				problem := fmt.Sprintf("table %s is quarantined: %s", humanize.Quoted(t.Name), t.Reason)
				problems = append(problems, labelled(title(p)+":", problem)...)
			}
		}
	}
	if len(problems) > 1 {
		rows = append(rows, problems...)
	}
	return Rows(to, rows)
}

// labelled returns a row for each line of a text, with the label in the first row.
func labelled(label, text string) (rows [][]string) {
	for line := range strings.Lines(text) {
		rows = append(rows, []string{label, strings.TrimSuffix(line, "\n")})
		label = ""
	}
	return rows
}

// Details writes all that is known of the given pipelines.
func Details(to io.Writer, pipelines []metrics.PipelineStatus) error {
	var rows [][]string
	for _, p := range pipelines {
		if rows != nil {
			rows = append(rows, nil)
		}
		rows = append(rows, []string{string(p.Kind), title(p)}, []string{"state", string(p.State)})
		rows = append(rows, labelled("error", p.Error)...)
		rows = append(rows, labelled("worker", p.Worker)...)
		rows = append(rows, []string{"progress", progress(p)})
		if p.Slot != nil {
			rows = append(rows, []string{"slot", p.Slot.Name + " " + p.Slot.Summary()})
		}
		rows = append(rows, nil, []string{"STAGE", "LAG", "WAITING", ""})
		for _, s := range p.Stages {
			rows = append(rows, []string{s.Name, s.Behind(), s.Backlog(), s.Address})
		}
		rows = append(rows, nil, []string{"TABLE", "STATE", "CHANGES", "LAST CHANGE", ""})
		for _, t := range p.Tables {
			note := strings.TrimSpace(bar(t.Snapshot) + " " + t.Reason)
			rows = append(rows, []string{t.Name, t.State, humanize.Count(t.Total()), humanize.Ago(t.LastChange), note})
		}
		if p.Warnings != nil {
			rows = append(rows, nil, []string{"WARNED", ""})
		}
		for _, w := range p.Warnings {
			rows = append(rows, labelled(humanize.Ago(w.At), w.Text)...)
		}
	}
	return Rows(to, rows)
}
