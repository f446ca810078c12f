package mirror

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Guard starts the slot guard of a mirror that this process does not run. The guard works until stop is called.
func (m *Mirror) Guard(ctx context.Context) (stop func()) {
	m.publishRoute()
	return m.guardSlot(ctx, true, func() string { return "" })
}

// guardSlot starts the slot guard, if the source has slots. The guard prefers the slot that a session has claimed,
// because the staging area that records the slot may have become unreachable.
func (m *Mirror) guardSlot(ctx context.Context, idle bool, claimed func() string) (stop func()) {
	slots, hasSlots := m.source.(driver.SlotSource)
	if !hasSlots {
		return func() {}
	}
	findSlot := func(ctx context.Context) (string, error) {
		if slot := claimed(); slot != "" {
			return slot, nil
		}
		lm, err := m.Admin().read(ctx, m.given)
		if err == nil {
			err = lm.checkOwnTarget(ctx) // Otherwise the ceiling would apply to another mirror's slot.
		}
		if err != nil {
			return "", err
		}
		state, err := acceptLostFiles(lm.readState(ctx))
		return state.Slot, err
	}
	return slots.GuardSlot(ctx, driver.SlotGuard{Slot: findSlot, Ceiling: m.cfg.WALCeiling, Idle: idle, Measured: m.cfg.Meter.Slot, Logger: m.cfg.Logger})
}

// ErrNoSlots means that a source keeps no slots.
var ErrNoSlots = check.Errorf("this kind of source has no slots, and retains nothing for a mirror").WithFix("see tailrace mirror describe")

// SlotList is the slots of all mirrors on one server.
type SlotList struct {
	Slots  []metrics.SlotUsage
	source driver.SlotSource
}

// ListSlots returns the slots of all mirrors on the server that a source's URL names.
func ListSlots(ctx context.Context, url string) (list SlotList, err error) {
	parsed, err := parseSource(Config{Source: url})
	if err != nil {
		return list, err
	}
	var hasSlots bool
	if list.source, hasSlots = parsed.(driver.SlotSource); !hasSlots {
		return list, ErrNoSlots
	}
	list.Slots, err = list.source.Slots(ctx, slotPrefix)
	return list, err
}

// Print writes the list for a person to read.
func (l SlotList) Print(to io.Writer) error {
	table, unread := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0), false
	fmt.Fprintln(table, "SLOT\tDATABASE\tSTATE\tRETAINED\tROOM")
	for _, s := range l.Slots {
		state, room := "in use", "no limit"
		if s.Room != nil {
			room = humanize.Bytes(*s.Room)
		}
		if s.Lost {
			state, room = "lost", "none"
		} else if !s.Active {
			state = "idle"
		}
		unread = unread || !s.Active
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", s.Name, strings.Trim(strconv.Quote(s.Database), `"`), state, humanize.Bytes(s.Retained), room)
	}
	if unread {
		fmt.Fprintf(table, "\nNothing reads an idle or lost slot. Unless its mirror is taking a snapshot or will run again, "+
			"use tailrace mirror drop, or:\n  %s\n", l.source.DropSlotSQL("SLOT"))
	}
	return table.Flush()
}
