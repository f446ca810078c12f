package scenario

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

// product is a running connector.
type product interface {
	CatchUp()
	SendSignal(value string)
	Records(suffix string) []*kgo.Record
}

// ChangesCatalog tells the steps before which a product must be up to date,
// since each asks the catalog when it meets a table.
var ChangesCatalog = regexp.MustCompile(`(?m)^(ALTER|CREATE|DROP|COMMENT) `).MatchString

// play takes the steps. alter runs those that change the catalog.
func (s Scenario) play(t *testing.T, alter func(sql string), ours *rig.Tailrace, others ...product) {
	each := func(do func(product)) {
		for _, p := range append(others, ours) {
			do(p)
		}
	}
	for _, step := range s.Steps {
		switch command, argument, _ := strings.Cut(strings.TrimSpace(step), " "); command {
		case `\signal`:
			each(func(p product) { p.SendSignal(argument) })
		case `\await`:
			each(func(p product) { await(t, p, argument) })
		case `\sync`:
			each(product.CatchUp)
		case `\restart`:
			ours.Stop()
			ours.Start()
		default:
			if ChangesCatalog(step) {
				each(product.CatchUp)
				alter(step)
			} else {
				ours.Source.Exec(step)
			}
		}
	}
	each(product.CatchUp)
	ours.Stop()
}

func await(t *testing.T, p product, pattern string) {
	wanted := regexp.MustCompile(pattern)
	rig.Eventually(t, func() error {
		if !slices.ContainsFunc(p.Records(""), func(r *kgo.Record) bool { return wanted.Match(r.Value) }) {
			return fmt.Errorf("%T has written no record with %s", p, pattern)
		}
		return nil
	})
}

// Replay compares Tailrace with the recording.
func (s Scenario) Replay(t *testing.T, broker string) {
	s.MustMatch(t, s.Recorded(t), s.Transcript(t, broker))
}

// Transcript has Tailrace alone play the scenario.
func (s Scenario) Transcript(t *testing.T, broker string) []string {
	source := rig.NewSource(t, s.Setup)
	ours := rig.NewCapture(t, source, broker, s.Prefix(), s.Config...).Tailrace().Start()
	s.play(t, func(sql string) { source.Exec(sql) }, ours)
	return transcribe(t, ours.Capture, false)
}

// Live compares Tailrace with Debezium, and returns the transcript that a recording would hold.
func (s Scenario) Live(t *testing.T, server *localpg.Server) []string {
	source := rig.NewSourceOn(t, server, "", s.Setup)
	theirs, link := s.startDebezium(t, source)
	defer theirs.Stop() // while the link stands
	ours := rig.NewCapture(t, source, rig.SecondKafka(t), s.Prefix(), s.Config...).Tailrace().Start()
	// Postgres streams a commit a moment before others can see it. Debezium does not wait, and would ask the old catalog.
	s.play(t, func(sql string) { link.HoldDuring(func() { source.Exec(sql) }) }, ours, theirs)

	// Nothing tells when Debezium has emptied its queue. It gets longer while it has fewer records.
	got := transcribe(t, ours.Capture, true)
	var want []string
	for changed := time.Now(); time.Since(changed) < 300*time.Millisecond || (len(want) < len(got) && time.Since(changed) < 15*time.Second); {
		if now := transcribe(t, theirs.Capture, true); len(now) != len(want) {
			want, changed = now, time.Now()
		}
		time.Sleep(100 * time.Millisecond)
	}
	theirs.CatchUp() // which also finds it if it has failed
	s.MustMatch(t, want, got)
	return transcribe(t, theirs.Capture, false)
}

// startDebezium has it reach the source through a link.
func (s Scenario) startDebezium(t *testing.T, source *rig.Source) (*rig.Debezium, *fault.Link) {
	c := rig.NewCapture(t, source, rig.ApacheKafka(t), s.Prefix(), s.Config...)
	link := fault.Postgres(t, new(fault.Traps), net.JoinHostPort(c.Config["database.hostname"], c.Config["database.port"]))
	_, port, _ := strings.Cut(link.Address, ":")
	c.Set("database.port="+port, "database.sslmode=disable")
	return c.StartDebezium(), link
}
