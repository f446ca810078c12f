package check

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// checkTimeout bounds each check. It is longer than a client's timeout for connecting, because the client's own error
// says more.
const checkTimeout = 35 * time.Second

// A Check examines one part of a pipeline, which may be unreachable.
type Check struct {
	Area string
	// Run notes its findings. The error that it returns is noted last.
	Run func(context.Context, Notes) error
}

// Run runs checks concurrently, and returns their findings in order. A check that times out keeps what it has noted,
// and is left to end by itself, because not every call can be cancelled. For redact, see NewNotes.
func Run(ctx context.Context, redact func(string) string, checks ...Check) []Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	findings := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() {
			n, done := NewNotes(c.Area, redact), make(chan error, 1)
			go func() { done <- c.Run(ctx, n) }()
			select {
			case err := <-done:
				n.Report(err)
			case <-ctx.Done():
				n.Add(Problem, fmt.Sprintf("the check of the %s was cut short: %v", c.Area, ctx.Err()),
					fmt.Sprintf("each part gets %v; check its address, the network and any firewall", checkTimeout))
			}
			findings[i] = n.Findings()
		})
	}
	running.Wait()
	return slices.Concat(findings...)
}
