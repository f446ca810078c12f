package mirror

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// Guard watches the slot of a mirror that nothing here runs, until stop is called.
func (m *Mirror) Guard(ctx context.Context) (stop func()) {
	m.drawRoute()
	return m.guardSlot(ctx, true, func() string { return "" })
}

// guardSlot goes by the slot that a session has claimed, if one has, since the stage may be out of reach by now.
func (m *Mirror) guardSlot(ctx context.Context, idle bool, claimed func() string) (stop func()) {
	address, err := pg.ParseURL(m.cfg.Source)
	if err != nil { // only Postgres has slots
		return func() {}
	}
	return slotguard.Guard{Address: address, Ceiling: m.cfg.WALCeiling, Idle: idle, Measured: m.cfg.Meter.Slot, Logger: m.cfg.Logger, Slot: func(ctx context.Context) (string, error) {
		if slot := claimed(); slot != "" {
			return slot, nil
		}
		k, err := m.Admin().read(ctx, m.given)
		if err == nil {
			err = k.checkOwnTarget(ctx) // or the ceiling would apply to another mirror's slot
		}
		if err != nil {
			return "", err
		}
		h, err := k.readHoldings(ctx)
		return h.slot, err
	}}.Start(ctx)
}

// Slots returns those of all mirrors on a source's server.
func Slots(ctx context.Context, source string) ([]metrics.SlotUsage, error) {
	address, err := pg.ParseURL(source)
	if err != nil {
		return nil, err
	}
	conn, err := pg.Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	return slotguard.List(ctx, conn, slotPrefix)
}

// PrintSlots writes them for a person.
func PrintSlots(to io.Writer, slots []metrics.SlotUsage) error {
	table, unread := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0), false
	fmt.Fprintln(table, "SLOT\tDATABASE\tSTATE\tRETAINED\tROOM")
	for _, s := range slots {
		state, room := "in use", "no limit"
		if s.Room != nil {
			room = humanize.Bytes(*s.Room)
		}
		if unread = unread || !s.Active; s.Lost {
			state, room = "lost", "none"
		} else if !s.Active {
			state = "idle"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", s.Name, strings.Trim(strconv.Quote(s.Database), `"`), state, humanize.Bytes(s.Retained), room)
	}
	if unread {
		fmt.Fprintf(table, "\nNothing reads an idle or lost slot. Unless its mirror is copying or will run again, use tailrace mirror drop, or:\n  %s\n", pg.DropStatement("SLOT"))
	}
	return table.Flush()
}
