package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// binary is built from the checkout, unless TAILRACE_TEST_BINARY names another, such as one with the race detector.
var binary = shared(func(testing.TB) (string, func() error, error) {
	if path := os.Getenv("TAILRACE_TEST_BINARY"); path != "" {
		return path, func() error { return nil }, nil
	}
	return buildBinary(context.Background())
})

// buildBinary builds bin/e2e/tailrace in the checkout. go build leaves that file alone when it is
// up to date, so all test packages share one link step. Each gets a hard link of its own, which keeps
// its content when another run builds changed code, or a mutant, to the same path.
func buildBinary(ctx context.Context) (path string, remove func() error, err error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", nil, fmt.Errorf("find the checkout: %w", err)
	}
	dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), "bin", "e2e")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", nil, err
	}
	built := filepath.Join(dir, "tailrace")
	lock := flock.New(built + ".lock")
	if err := lock.Lock(); err != nil {
		return "", nil, err
	}
	defer func() { _ = lock.Unlock() }()

	if err := toolcache.Run(ctx, "go", "build", "-tags", "minicore_disabled", "-ldflags=-s -w", "-o", built, "github.com/tailrace-cdc/tailrace/cmd/tailrace"); err != nil {
		return "", nil, err
	}
	own, err := os.MkdirTemp(dir, "run-")
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(own, "tailrace")
	return path, func() error { return os.RemoveAll(own) }, os.Link(built, path)
}

// raceWarning starts each report of the race detector. It goes to stderr at once, so a kill does not lose it.
const raceWarning = "WARNING: DATA RACE"

// Process is a run of the tailrace binary.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

// Result is how a Process ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Start runs the binary until it ends, or the test does. The test fails if the process reports a data race.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartWith(t, nil, args...)
}

// StartWith is Start with more variables, each NAME=value.
func StartWith(t testing.TB, environment []string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.CommandContext(t.Context(), binaryFor(t), args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), environment...), &p.stdout, &p.stderr
	child.Tether(p.cmd)
	p.cmd.SysProcAttr.Setpgid = true // or freezing it could get the whole group hung up
	must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		<-p.exited
		if _, report, found := strings.Cut(p.stderr.String(), raceWarning); found {
			t.Errorf("tailrace %s has a data race:%s", args[0], report)
		}
		if t.Failed() && args[0] != "sql" && !slices.Contains(args, "describe") { // which are polled
			t.Logf("tailrace %s said:\n%s", args[0], p.stderr.String())
		}
	})
	return p
}

// Run runs the binary to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Start(t, args...).Wait()
}

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Signal(syscall.SIGQUIT) // for the goroutine dump
		<-p.exited
		p.t.Fatal("tailrace did not end")
	}
	return Result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
}

// Kill is kill -9. The process must still have been running.
func (p *Process) Kill() {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Stop asks the process to stop, which it must do cleanly.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Wait().MustSucceed(p.t)
}

// AwaitOutput returns all output once it contains text.
func (p *Process) AwaitOutput(text string) (output string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		ended := p.Ended()
		if output = p.stdout.String() + p.stderr.String(); strings.Contains(output, text) {
			return nil
		}
		if ended {
			p.t.Fatalf("tailrace ended without saying %q", text)
		}
		return fmt.Errorf("tailrace has not said %q", text)
	})
	return output
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// PeakMiB is PeakMiBOf.
func (p *Process) PeakMiB() float64 { return PeakMiBOf(p.t, p.PID()) }

// CPU returns the processor time of a process that has ended.
func (p *Process) CPU() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// MustSucceed fails the test unless the exit code is 0.
func (r Result) MustSucceed(t testing.TB) Result {
	t.Helper()
	if r.Code != 0 {
		t.Fatalf("tailrace exited with %d:\n%s", r.Code, r.Stderr)
	}
	return r
}

// MustFail fails the test unless the exit code is 1, after one message that
// holds each of the phrases.
func (r Result) MustFail(t testing.TB, phrases ...string) {
	t.Helper()
	_, message, _ := strings.Cut("\n"+r.Stderr, "\ntailrace: ")
	if r.Code != 1 || strings.Count(message, "\n") != 1 {
		t.Fatalf("want exit code 1 and a message of one line, got %d and:\n%s", r.Code, r.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(message, phrase) {
			t.Errorf("the message lacks %q: %s", phrase, message)
		}
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
