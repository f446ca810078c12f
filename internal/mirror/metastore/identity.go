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
}

// Restore takes the settings and the identity from a backup of the definition, if the backup is newer. That is so after
// the metastore has lost its latest documents.
func (d *Definition) Restore(from Definition) {
	if from.Revision > d.Revision {
		d.Revision, d.Settings, d.Given, d.Identity, d.Resolved = from.Revision, from.Settings, from.Given, from.Identity, from.Resolved
	}
}
