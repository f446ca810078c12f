package metastore

// Identity says which source and target make up a mirror. The mirror's staging area is the one that holds its
// definition. A field is empty until a process has learnt its value.
type Identity struct {
	// Source identifies the database or the Kafka cluster, whatever its address.
	Source string `json:"source,omitempty"`
	// Slot is the name of the mirror's replication slot, or of its lock in MySQL.
	Slot string `json:"slot,omitempty"`
	// Producer is the ID under which the mirror writes its control topic, if it has one. It is the ID of the mirror's
	// first checkpoint log.
	Producer string   `json:"producer,omitempty"`
	Target   Location `json:"target,omitzero"`
	// Defaults is the version of the default settings that the mirror was made with, and keeps. The first release
	// left it 0.
	Defaults int `json:"defaults,omitempty"`
}

// These are the versions of the default settings. The current one stores a numeric without a precision as
// a number, and computes generated columns.
const (
	FirstDefaults   = 1
	CurrentDefaults = 2
)

// HasFirstDefaults reports whether the mirror exists, and was made with version 1 of the default settings.
func (id Identity) HasFirstDefaults() bool {
	return id.Defaults == FirstDefaults || (id.Defaults == 0 && id.Source != "")
}

// Restore takes the settings and the identity from a backup of the definition, if the backup is newer. That is so after
// the metastore has lost its latest documents.
func (d *Definition) Restore(from Definition) {
	if from.Revision > d.Revision {
		d.Revision, d.Settings, d.Given, d.Identity, d.Resolved = from.Revision, from.Settings, from.Given, from.Identity, from.Resolved
	}
}
