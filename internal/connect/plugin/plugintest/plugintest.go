// Package plugintest stands in for the worker in the unit tests of a source connector.
package plugintest

import (
	"context"
	"log/slog"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// Output is a plugin.Output that passes its calls to functions. A call whose function is nil succeeds.
type Output struct {
	OnSend        func(*plugin.Message) error
	OnStore       func(offset []byte) error
	OnUnresumable func()
	// IsHolding and IsOverdue are the results of Holding and Overdue.
	IsHolding, IsOverdue bool
}

// NewTask returns a task that writes to an output, and discards its logs.
func NewTask(out *Output) plugin.Task {
	return plugin.Task{
		Output: out, StoreInterval: time.Minute, Meter: new(metrics.Meter), Logger: slog.New(slog.DiscardHandler),
		CheckLease: func() error { return nil }, Started: func() {}, Alive: func() {},
	}
}

// Resume implements plugin.Output. It finds no stored offset.
func (*Output) Resume(context.Context) ([]byte, error) { return nil, nil }

// Send implements plugin.Output.
func (o *Output) Send(_ context.Context, m *plugin.Message) error {
	if o.OnSend == nil {
		return nil
	}
	return o.OnSend(m)
}

// Store implements plugin.Output.
func (o *Output) Store(_ context.Context, offset []byte) error {
	if o.OnStore == nil {
		return nil
	}
	return o.OnStore(offset)
}

// Holding implements plugin.Output.
func (o *Output) Holding() bool { return o.IsHolding }

// Overdue implements plugin.Output.
func (o *Output) Overdue() bool { return o.IsOverdue }

// Unresumable implements plugin.Output.
func (o *Output) Unresumable() {
	if o.OnUnresumable != nil {
		o.OnUnresumable()
	}
}
