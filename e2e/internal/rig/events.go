package rig

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// Event is a change as a consumer reads it, from JSON with or without its schema.
type Event struct {
	Op            string
	Before, After map[string]json.RawMessage
	Source        struct{ Snapshot string }
}

// Row returns the values of columns, as JSON without quotes, with spaces between.
func (e Event) Row(columns ...string) string {
	row := e.After
	if row == nil {
		row = e.Before
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = strings.Trim(string(row[column]), `"`)
	}
	return strings.Join(values, " ")
}

// Events returns those of a table in the public schema, without tombstones.
func (c *Capture) Events(table string) (events []Event) {
	c.t.Helper()
	topic := c.Prefix() + ".public." + table
	for _, r := range c.Records(".public." + table) {
		if r.Topic != topic || r.Value == nil {
			continue
		}
		var value struct {
			Event
			Payload *Event
		}
		value.Payload = &value.Event
		must(c.t, json.Unmarshal(r.Value, &value))
		events = append(events, value.Event)
	}
	return events
}

// MustHave fails the test unless a table's events are these, each its op and then its columns.
func (c *Capture) MustHave(table, columns string, want ...string) {
	c.t.Helper()
	var got []string
	for _, e := range c.Events(table) {
		got = append(got, e.Op+" "+e.Row(strings.Fields(columns)...))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		c.t.Errorf("the events of %s: %s", table, diff)
	}
}

// Converged reports how a consumer that keeps each id's last event differs from the table.
func (c *Capture) Converged(table string, columns ...string) error {
	c.t.Helper()
	kept := map[string]string{}
	for _, e := range c.Events(table) {
		kept[e.Row("id")] = e.Row(columns...)
		if e.Op == "d" {
			delete(kept, e.Row("id"))
		}
	}
	var want []string
	for _, row := range c.Source.Query("SELECT " + strings.Join(columns, ", ") + " FROM " + table) {
		want = append(want, strings.ReplaceAll(strings.Join(row, " "), Null, "null"))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(maps.Values(kept))); diff != "" {
		return fmt.Errorf("the topic of %s does not add up to it: %.2000s", table, diff)
	}
	return nil
}
