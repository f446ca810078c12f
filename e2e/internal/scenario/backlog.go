package scenario

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// Backlog returns the number of steps before the first that needs a running connector.
func (s Scenario) Backlog() int {
	return slices.IndexFunc(append(slices.Clip(s.Steps), `\sync`), func(step string) bool {
		return strings.HasPrefix(strings.TrimSpace(step), `\`) || ChangesCatalog(step)
	})
}

var backlogEnd = regexp.MustCompile(`back on the replication stream.* from=(\w+/\w+)`)

// ReplayFromBacklog is Replay with the first steps in a backlog, which Tailrace has to read through SQL.
func (s Scenario) ReplayFromBacklog(t *testing.T, broker string) {
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation), "", s.Setup)
	c := rig.NewCapture(t, source, broker, s.Prefix(), s.Config...)
	if c.Config["message.prefix.include.list"] == "" {
		c.Set("message.prefix.exclude.list=" + strings.TrimPrefix(c.Config["message.prefix.exclude.list"]+",ballast", ","))
	}
	ours := c.Tailrace().Start()
	ours.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second) // The ballast is then that much younger than the last commit, as if it were sent late.
	source.Exec("SELECT pg_logical_emit_message(false, 'ballast', '') FROM generate_series(1, 25000)")
	source.Exec(s.Steps[:s.Backlog()]...)
	written := source.Value("SELECT pg_current_wal_insert_lsn()")
	source.PadLog()
	ours.Signal(syscall.SIGCONT)

	end := backlogEnd.FindStringSubmatch(ours.AwaitOutput("back on the replication stream"))[1]
	if source.Value("SELECT '"+end+"'::pg_lsn >= '"+written+"'") != "t" {
		t.Fatalf("SQL was used up to %s, and the steps end at %s", end, written)
	}
	rest := s
	rest.Steps = s.Steps[s.Backlog():]
	rest.play(t, func(sql string) { source.Exec(sql) }, ours)
	s.MustMatch(t, s.Recorded(t), transcribe(t, c, false))
}
