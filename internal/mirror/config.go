package mirror

import (
	"log/slog"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

const (
	slotPrefix = "tailrace_"
	// maxNameBytes leaves room in a slot's 63 for the prefix and a hash.
	maxNameBytes = 40
)

// Config is a mirror as the user describes it.
type Config struct {
	// Name defaults to that of the source database.
	Name                          string
	Source, Stage, Target         string
	Tables, Schemas               []string
	ExcludeTables, ExcludeColumns []string
	// AllowColumns are mirrored although they resemble one of ExcludeColumns.
	AllowColumns []string
	// Publication names one that someone else keeps.
	Publication string
	// Brokers, if any, put Kafka between the source and the stage.
	Brokers []string
	// TopicPrefix defaults to Name.
	TopicPrefix     string
	RefreshInterval time.Duration
	// ChangesRetention is how long $changes keeps a change. With 0 there is no $changes.
	ChangesRetention time.Duration
	// StageRetention is how old an applied file gets before it is deleted.
	StageRetention time.Duration
	// CopyRate is in rows a second, or 0 for no limit.
	CopyConnections, CopyRate int
	// RecopyOnGap has a gap in the log start a new copy, and not stop the mirror.
	RecopyOnGap bool
	// WALCeiling, unless it is 0, is the retained bytes past which the slot is given up. It implies RecopyOnGap.
	WALCeiling uint64
	InPlace    driver.InPlace
	Process
	Logger *slog.Logger
}

// recopiesOnGap reports whether a gap in the source's log leads to a new snapshot.
func (c Config) recopiesOnGap() bool { return c.RecopyOnGap || c.WALCeiling > 0 }

// Process is the part of a Config that concerns only the process that is given it.
type Process struct {
	// Once ends the run when the target has what the source had at its start.
	Once bool
	// Recopy starts with a new copy of every table.
	Recopy bool
	// AdoptSource lets that copy come from another source than the mirror's.
	AdoptSource bool
	// AdoptTarget makes the target the mirror's, in place of the one that it had.
	AdoptTarget bool
	// DeleteHistory confirms a shorter ChangesRetention than the mirror has.
	DeleteHistory bool
	// Host is nil outside a worker.
	Host Host
	// Files is nil outside a worker too. It limits which of the worker's files the mirror may use.
	Files driver.PathChecker
	// Meter may be nil.
	Meter *metrics.Meter

	attach bool // see Admin.Attach
}

// Host is the worker that a mirror runs on.
type Host interface {
	// Started says that every part has been found in order, and Alive that the mirror has moved, or idles as it should.
	Started()
	Alive()
	// Redact takes the values of config providers out of a text.
	Redact(string) string
}

func (p Process) started() {
	if p.Host != nil {
		p.Host.Started()
	}
}

func (p Process) alive() {
	p.Meter.Alive()
	if p.Host != nil {
		p.Host.Alive()
	}
}

// redact returns an error's text, fit to be stored.
func (p Process) redact(err error) string { return p.conceal(err.Error()) }

func (p Process) conceal(text string) string {
	if p.Host != nil {
		return p.Host.Redact(text)
	}
	return text
}
