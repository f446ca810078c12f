package compat

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/internal/check"
	mysqlconnector "github.com/tailrace-cdc/tailrace/source/mysql/connector"
	postgresconnector "github.com/tailrace-cdc/tailrace/source/postgres/connector"
)

// source reads the offset first, since the server is judged by that.
func (e examination) source(ctx context.Context) []check.Finding {
	var offset atomic.Pointer[[]byte] // nil unless it is known, even to be none
	way := check.Run(ctx, e.parts.Redact, append(e.way(nil), e.offset(&offset))...)
	database := unchecked("server", mendFirst)
	if r := postgresconnector.NewPreflight(e.parts.Source); r != nil && sound(e.report, "database.", "driver.") {
		database = e.postgres(r, offset.Load())
	} else if r := mysqlconnector.NewPreflight(e.parts.Source); r != nil && sound(e.report, "database.") {
		database = e.mysql(r, offset.Load())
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
