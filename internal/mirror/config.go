// This file has Config, the typed values that describe one mirror. settings.go maps keys and flags to its fields.

package mirror

import (
	"log/slog"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

const (
	// slotPrefix starts the name of every mirror's slot and publication.
	slotPrefix = "tailrace_"
	// maxNameBytes bounds a mirror's name, so that a slot's name of 63 bytes has room for the prefix and a hash.
	maxNameBytes = 40
)

// Config is a mirror as the user describes it.
type Config struct {
	// Name defaults to the name of the source database.
	Name                          string
	Source, Stage, Target         string
	Tables, Schemas               []string
	ExcludeTables, ExcludeColumns []string
	// AllowColumns are mirrored even though they resemble one of ExcludeColumns.
	AllowColumns []string
	// HashColumns are mirrored only as hashes, under the key in HashKeyFile.
	HashColumns []string
	HashKeyFile string
	// RowFilters are each written TABLE: CONDITION, and ColumnTypes COLUMN=TYPE.
	RowFilters, ColumnTypes []string
	// UnboundedNumeric and GeneratedColumns are empty for the default, which depends on the mirror's age.
	UnboundedNumeric, GeneratedColumns string
	Shape                              driver.Shape
	// Publication names an existing publication that someone else manages.
	Publication string
	// Brokers, if any, put Kafka between the source and the staging area.
	Brokers []string
	// KafkaConfig is the path of a Java client's properties, for the Brokers or for a source that is in Kafka.
	KafkaConfig string
	// TopicPrefix defaults to Name.
	TopicPrefix string
	// Encoding is what the user has chosen of the topics' encoding. The control topic remembers the rest.
	Encoding control.Encoding
	// RegistryURL takes the place of the schema.registry.url in KafkaConfig, or of the worker's.
	RegistryURL     string
	RefreshInterval time.Duration
	// ChangesRetention is how long $changes keeps a change. With 0 there is no $changes.
	ChangesRetention time.Duration
	// StageRetention is how old an applied file gets before it is deleted.
	StageRetention time.Duration
	// CopyRate is in rows a second, or 0 for no limit.
	CopyConnections, CopyRate int
	// RecopyOnGap makes a gap in the source's log start a new snapshot, instead of stopping the mirror.
	RecopyOnGap bool
	// WALCeiling, unless it is 0, is how many bytes of WAL the slot may retain before it is dropped. It implies
	// RecopyOnGap.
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
	// Recopy starts with a new snapshot of every table.
	Recopy bool
	// AdoptSource lets that snapshot come from a source other than the mirror's own.
	AdoptSource bool
	// AdoptTarget makes the given target the mirror's own, in place of the target that the mirror had.
	AdoptTarget bool
	// DeleteHistory confirms a shorter ChangesRetention than the mirror has.
	DeleteHistory bool
	// Host is nil outside a worker.
	Host Host
	// Files limits which of a worker's files the mirror may use. It is nil outside a worker.
	Files driver.PathChecker
	// WorkerProducer and WorkerConsumer are the worker's client settings, for the Brokers and for a source that is in
	// Kafka. They are nil outside a worker.
	WorkerProducer, WorkerConsumer *auth.Client
	// Meter may be nil.
	Meter *metrics.Meter

	// attach is set for the run that Admin.Attach makes.
	attach bool
	// firstDefaults is set for a mirror that keeps the first release's defaults.
	firstDefaults bool
}

// Host is the worker that a mirror runs on.
type Host interface {
	// Started reports that the mirror has opened and checked all its parts.
	Started()
	// Alive reports that the mirror has made progress, or is idle as it should be.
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

// redactError returns an error's message without secrets, so that it can be stored.
func (p Process) redactError(err error) string { return p.redactText(err.Error()) }

func (p Process) redactText(text string) string {
	if p.Host != nil {
		return p.Host.Redact(text)
	}
	return text
}
