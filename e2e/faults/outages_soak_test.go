//go:build interop && soak

package faults

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// pass lets some time go by, in which the process runs.
func (tr *trial) pass(span time.Duration) {
	supervise := func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.supervise()
	}
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(min(time.Until(end), 300*time.Millisecond)) {
		supervise()
	}
}

// in strikes after a time, wherever the process is then.
func (b blow) in(span time.Duration) step {
	return step{fmt.Sprint(b.name, " after ", span), func(tr *trial) {
		tr.pass(span)
		tr.mu.Lock()
		defer tr.mu.Unlock()
		b.strike(tr, nil)
	}}
}

// onLink is a blow to all connections to one server.
func onLink(name, server string, do func(*fault.Link)) blow {
	return blow{name + " " + server, func(tr *trial, _ []byte) fault.Outcome {
		do(tr.links[server])
		return fault.Outcome{}
	}}
}

func throttleS3(span time.Duration) step {
	return step{fmt.Sprint("throttle S3 for ", span), func(tr *trial) {
		tr.links[s3].StandIn(func([]byte) []byte { return slowDown })
		tr.pass(span)
		tr.links[s3].StandIn(func([]byte) []byte { return nil })
	}}
}

var (
	restartPostgres = step{"restart Postgres", func(tr *trial) {
		tr.source.Disconnect()
		must(tr.t, tr.server.Restart(tr.t.Context(), func(string) error { return nil }))
	}}
	// crashPostgres is an immediate shutdown, which writes no checkpoint and so takes the slot back.
	crashPostgres = step{"crash Postgres", func(tr *trial) {
		file, err := os.ReadFile(tr.source.Value("SHOW data_directory") + "/postmaster.pid")
		must(tr.t, err)
		pid, err := strconv.Atoi(strings.Fields(string(file))[0])
		must(tr.t, err)
		must(tr.t, syscall.Kill(pid, syscall.SIGQUIT))
		restartPostgres.play(tr)
	}}
)

// apacheKafka is a trial's own broker.
type apacheKafka struct{ *peer.Server }

func (k *apacheKafka) start(t *testing.T) string {
	server, err := peer.StartHastyKafka(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	k.Server = server
	return k.Address
}

func (k *apacheKafka) crash(span time.Duration) step {
	return step{fmt.Sprint("kill the broker for ", span), func(tr *trial) {
		must(tr.t, k.Outage(tr.t.Context(), func() { tr.pass(span) }))
		tr.await(func() error { return k.Serves(tr.t.Context()) })
	}}
}

// fillDisk lets no file of the process grow past a size, until it has said so.
// Then there is room again, and it is started anew.
func fillDisk(bytes int) step {
	return step{fmt.Sprintf("fill the disk, at %d bytes a file", bytes), func(tr *trial) {
		catchUp.play(tr)
		tr.lenient = true
		full := tr.process
		must(tr.t, toolcache.Run(tr.t.Context(), "prlimit", fmt.Sprint("--pid=", full.PID()), fmt.Sprint("--fsize=", bytes)))
		tr.await(func() error {
			if !strings.Contains(strings.ToLower(full.Logged()), "file too large") {
				return errors.New("silent: the process does not say that it cannot write")
			}
			tr.kill()
			return nil
		})
		catchUp.play(tr)
	}}
}
