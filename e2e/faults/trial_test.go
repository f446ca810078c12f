//go:build interop

package faults

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/workload"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
	"github.com/tailrace-cdc/tailrace/sink"
)

// A step is one fault. It returns once that has struck, and is over.
type step struct {
	name string
	play func(*trial)
}

// A trial is one path under one schedule. It starts the process again whenever that has ended, as a supervisor would.
type trial struct {
	t       *testing.T
	server  *localpg.Server
	source  *rig.Source
	journal *workload.Journal
	load    *workload.Load
	subject subject
	// broker returns the address of the trial's own.
	broker func() string

	traps fault.Traps
	// links are by the name of the server.
	links  map[string]*fault.Link
	played []string
	// lenient is set while a fault may end the process.
	lenient bool

	// mu is held while a trap strikes.
	mu      sync.Mutex
	process *rig.Process
	killed  bool
}

// A subject is a path as it is set up for one trial.
type subject interface {
	start() *rig.Process
	// reached returns a transaction that has been delivered. It fails the test if it sees what no reader may.
	reached() (int, error)
	// judge fails with workload.ErrBehind until the last transaction is through.
	judge(last int) error
}

func newTrial(t *testing.T, p path, seed uint64, startBroker func(*testing.T) string) *trial {
	tr := &trial{t: t, journal: workload.NewJournal(seed), links: map[string]*fault.Link{}}
	t.Cleanup(func() { // which comes last, after the logs
		if t.Failed() {
			t.Logf("seed %d, on path %s, has played:\n%s", seed, p.name, strings.Join(tr.played, "\n"))
		}
	})
	rig.Run(t, "--help").MustSucceed(t) // so that no step has to wait for the build
	tr.broker = sync.OnceValue(func() string { return startBroker(t) })
	installation, err := localpg.Find(t.Context())
	must(t, err)
	tr.server = rig.OwnServer(t, installation, "wal_sender_timeout=10s")
	tr.source = rig.NewSourceOn(t, tr.server, "", tr.journal.Setup())
	tr.subject = p.setUp(tr)
	tr.load = tr.journal.Start(t, tr.source.URL)
	return tr
}

// linked returns the address by which the process is to reach a server.
func (tr *trial) linked(name string, link func(testing.TB, *fault.Traps, string) *fault.Link, address string) string {
	tr.links[name] = link(tr.t, &tr.traps, address)
	return tr.links[name].Address
}

func (tr *trial) linkedSource() *url.URL {
	u, err := url.Parse(tr.source.URL)
	must(tr.t, err)
	u.Host = tr.linked(postgres, fault.Postgres, u.Host)
	return u
}

func (tr *trial) play(steps ...step) {
	for _, s := range steps {
		tr.played = append(tr.played, s.name)
		tr.t.Log(time.Now().Format(time.TimeOnly), s.name)
		tr.load.Hurry()
		s.play(tr)
	}
}

// await keeps the process running until a check passes. It starts none after that.
func (tr *trial) await(check func() error) {
	tr.t.Helper()
	rig.Eventually(tr.t, func() error {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		err := check()
		if err != nil {
			tr.supervise()
		}
		return err
	})
}

var (
	lastWords = regexp.MustCompile(`(?m)^tailrace: .*`)
	// No fault of a schedule is a reason to copy again.
	gap = regexp.MustCompile(`--recopy|when_needed`)
)

// supervise lets a process fail as it starts. One that has begun to stream has to sit out what passes.
func (tr *trial) supervise() {
	tr.t.Helper()
	if tr.process != nil && !tr.process.Ended() {
		return
	}
	if tr.process != nil && !tr.killed {
		result := tr.process.Wait()
		said := lastWords.FindString(result.Stderr)
		switch {
		case result.Code != 1:
			tr.t.Fatalf("crashed: exit status %d", result.Code)
		case gap.MatchString(said):
			tr.t.Fatal("lost its place:", said)
		case strings.Contains(said, sink.ErrFenced.Error()): // by a write of the last process that landed late
		case !tr.lenient && strings.Contains(result.Stderr, "msg=streaming"):
			tr.t.Fatal("gave up:", said)
		}
	}
	tr.process, tr.killed = tr.subject.start(), false
}

// signal, like kill, is for a holder of mu. Both may be called by a trap.
func (tr *trial) signal(signal syscall.Signal) {
	if tr.process != nil && !tr.process.Ended() {
		_ = syscall.Kill(tr.process.PID(), signal) // it may have ended just now
	}
}

func (tr *trial) kill() {
	if tr.process != nil && !tr.process.Ended() {
		tr.killed = true
		tr.signal(syscall.SIGKILL)
		tr.process.Wait()
	}
}

// catchUp is no fault. It waits for a transaction that comes after all earlier steps.
var catchUp = step{"catch up", func(tr *trial) {
	goal, looks := tr.load.Committed()+3, 0
	moved := "SELECT count(*) FROM pg_replication_slots WHERE confirmed_flush_lsn > '" + tr.source.Value("SELECT pg_current_wal_lsn()") + "'"
	tr.await(func() error {
		// Reading all that has arrived is dear, so it is done seldom before the slot has moved.
		if looks++; looks%10 > 0 && tr.source.Value(moved) == "0" {
			return errors.New("stuck: the slot does not move")
		}
		n, err := tr.subject.reached()
		if err == nil && n < goal {
			err = fmt.Errorf("stuck: at transaction %d, short of %d", n, goal)
		}
		return err
	})
	tr.lenient = false
}}

// conclude ends the workload, and has all of it judged.
func (tr *trial) conclude() {
	tr.play(catchUp)
	last := tr.load.Stop()
	if n, err := tr.journal.CheckState(tr.source.Query(workload.StateQuery(""))); err != nil || n != last {
		tr.t.Fatalf("the journal ends at transaction %d, and the source at %d: %v", last, n, err)
	}
	tr.await(func() error {
		err := tr.subject.judge(last)
		if !errors.Is(err, workload.ErrBehind) {
			must(tr.t, err)
		}
		return err
	})
}
