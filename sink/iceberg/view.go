package iceberg

import (
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// View describes an Iceberg target as of one checkpoint. It is not changed once it has been published.
type View struct {
	// Position is the latest source position. It is later than the checkpoint's if the source has been idle since.
	Position   envelope.Position
	Slot       string
	Mirror     string
	Tables     []*envelope.Table
	Changelogs []*Changelog
	Log        Name
	// Metadata has the metadata file of each table, including the meta log. That of a changelog is no older than the
	// checkpoint.
	Metadata map[Name]string
}

func newView(log *handle, s *State) *View {
	v := &View{
		Position: s.Position, Slot: log.Properties()[slotProperty], Mirror: log.Properties()[mirrorProperty], Tables: s.Tables,
		Log: log.name, Metadata: map[Name]string{log.name: log.file},
	}
	if log.Properties()[stateProperty] == log.Properties()[intentProperty] {
		v.Position = positionOf(log.version)
	}
	for _, c := range s.Changelogs {
		v.Changelogs = append(v.Changelogs, c.clone())
	}
	return v
}

func (s *Sink) view() *View {
	v := newView(s.log, s.state)
	for name, o := range s.opened {
		v.Metadata[name] = o.file
	}
	return v
}

// Stale says why a changelog's current state no longer follows its table. It returns "" if the state is up to date.
func (v *View) Stale(c *Changelog) string {
	i := slices.IndexFunc(v.Tables, func(t *envelope.Table) bool { return t.ID == c.Owner && t.Status != envelope.Incoming })
	switch {
	case c.Owner == "", i >= 0 && v.Tables[i].Status == envelope.Following:
		return ""
	case i < 0:
		return "it is no longer selected"
	default:
		return fmt.Sprintf("it is %s: %s", v.Tables[i].Status, v.Tables[i].Reason)
	}
}

// Expected returns the view that an initial snapshot of the given tables would give, without positions or Metadata.
func (t Target) Expected(tables []*envelope.Table) *View {
	v := &View{Log: t.logName(), Changelogs: newChangelogs(tables, nil)}
	for _, table := range tables {
		findChangelog(v.Changelogs, table).setOwner(table)
	}
	return v
}
