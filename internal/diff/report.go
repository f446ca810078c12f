package diff

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const maxNotes = 20

type kind int

const (
	missingTopic kind = iota
	partitionCount
	oneSided
	repeat
	otherPartition
	otherOrder
	otherContent
)

var kindNames = [...]string{"missing topic", "partition count", "one-sided", "repeated", "partition", "order", "content"}

type difference struct {
	kind kind
	what string
	key  *node // nil if the difference concerns a whole topic
	// where is empty for a side that has nothing to show.
	where, values [2]string
	// snapshot is set if --skip-snapshots would leave the difference out.
	snapshot bool
}

// A tally accounts for the records of two topics.
type tally struct {
	name                           string
	paired, outside, skipped, late int
	kinds                          [len(kindNames)]int
}

func (t *tally) differences() (sum int) {
	for _, count := range t.kinds {
		sum += count
	}
	return sum
}

// A report prints differences as they are found, and keeps only their counts.
type report struct {
	out   io.Writer
	err   error // the first error in writing to out
	limit int

	tallies                []*tally
	differences, snapshots int
	notes                  []string
	// overlap is printed if some records are outside the overlap, and hint is printed if some are one-sided.
	overlap, hint string
}

func newReport(out io.Writer, cfg Config) *report { return &report{out: out, limit: cfg.Limit} }

// line prints one line. Users' bytes reach the terminal only through it, so that control characters are escaped.
func (r *report) line(format string, args ...any) {
	_, err := fmt.Fprintln(r.out, humanize.Printable(fmt.Sprintf(format, args...)))
	r.err = cmp.Or(r.err, err)
}

func (r *report) topic(name string) *tally {
	t := &tally{name: name}
	r.tallies = append(r.tallies, t)
	return t
}

// note adds a line to the summary, once.
func (r *report) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(r.notes) < maxNotes && !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

func (r *report) add(t *tally, d difference) {
	t.kinds[d.kind]++
	if d.snapshot {
		r.snapshots++
	}
	r.differences++
	if r.differences > r.limit {
		return
	}
	title := t.name
	if d.key != nil && d.key.kind != null {
		title += ", key " + shorten(d.key.String(), 0)
	}
	r.line("%s: %s", title, excerpt(d.what, 0, maxTitleBytes))
	from := firstDifference(d.values[0], d.values[1])
	for s, where := range d.where {
		switch {
		case d.values[s] != "":
			r.line("  %s: %s", where, shorten(d.values[s], from))
		case where != "":
			r.line("  %s", where)
		}
	}
}

// summarize prints the summary, and returns the result of the comparison.
func (r *report) summarize() error {
	if r.differences > r.limit {
		r.line("%s not shown; raise --limit to see more.", humanize.Counted(r.differences-r.limit, "difference"))
	}
	if r.differences > 0 {
		r.line("")
	}
	var paired, outside, unpaired int
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOPIC\tPAIRS\tOUTSIDE\tSKIPPED\tIN FLIGHT\tDIFFERENCES")
	for _, t := range r.tallies {
		var kinds []string
		for kind, count := range t.kinds {
			if count > 0 {
				kinds = append(kinds, fmt.Sprint(count, " ", kindNames[kind]))
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%s\n",
			humanize.Printable(t.name), t.paired, t.outside, t.skipped, t.late, cmp.Or(strings.Join(kinds, ", "), "none"))
		paired, outside, unpaired = paired+t.paired, outside+t.outside, unpaired+t.kinds[oneSided]+t.kinds[missingTopic]
	}
	r.err = cmp.Or(r.err, table.Flush())

	r.line("")
	if outside > 0 && r.overlap != "" {
		r.line("%s", r.overlap)
	}
	for _, note := range r.notes {
		r.line("%s", note)
	}
	switch {
	case r.differences > 0 && r.snapshots == r.differences:
		r.line("Only snapshot rows differ, as those of different times rightly do. To leave them out, give --skip-snapshots.")
	case unpaired > 0 && r.hint != "":
		r.line("%s", r.hint)
	}
	switch {
	case r.differences > 0:
		r.line("Compared %s of records, and found %s.", humanize.Counted(paired, "pair"), humanize.Counted(r.differences, "difference"))
		return ErrDifferent
	case paired == 0:
		return check.Errorf("nothing was compared: the two sides have no record in common").
			WithFix("let both connectors capture some changes, and try again")
	default:
		r.line("Compared %s of records, and all are equal.", humanize.Counted(paired, "pair"))
		return r.err
	}
}
