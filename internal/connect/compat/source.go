package compat

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
)

// source reads the offset first, since the server is judged by that.
func (e examination) source(ctx context.Context) []check.Finding {
	var offset atomic.Pointer[[]byte] // nil unless it is known, even to be none
	way := check.Run(ctx, e.parts.Redact, append(e.way(nil), e.offset(&offset))...)
	database, checkable := e.parts.Source.(debezium.Configured).Check(debezium.CheckInput{
		Offset: offset.Load(), Valid: func(prefixes ...string) bool { return sound(e.report, prefixes...) }, DescribeNulls: e.describeNulls,
	})
	if !checkable {
		database = unchecked("server", mendFirst)
	}
	return slices.Concat(check.Run(ctx, e.parts.Redact, database), way)
}

func (e examination) offset(into *atomic.Pointer[[]byte]) check.Check {
	return check.Check{Area: "offsets", Run: func(ctx context.Context, n check.Notes) error {
		switch {
		case e.offsets != nil:
			into.Store(new(e.offsetOf(e.parts.Source.Profile().Server)))
		case e.worker.reachable && e.reachesBroker():
			found, err := e.parts.PeekOffset(ctx)
			if err != nil {
				return fmt.Errorf("the offset cannot be read: %w", err)
			}
			into.Store(&found)
		case e.worker.given:
			n.Add(check.Warning, "the offset was not checked", "mend the errors in the settings of the brokers")
		default:
			n.Add(check.Warning, "the offset was not checked", giveWorker)
		}
		return nil
	}}
}
