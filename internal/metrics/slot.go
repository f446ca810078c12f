package metrics

import "github.com/tailrace-cdc/tailrace/internal/ui/humanize"

// SlotUsage is what a replication slot costs its server.
type SlotUsage struct {
	Name     string `json:"name"`
	Database string `json:"database"`
	Active   bool   `json:"active"`
	// Lost is set once the server has invalidated the slot.
	Lost bool `json:"lost"`
	// Unread is the bytes of WAL after the slot's position, and Retained is the bytes of WAL that the slot keeps.
	Unread   uint64 `json:"unread_bytes"`
	Retained uint64 `json:"retained_bytes"`
	// Room is how many more bytes may be written before max_slot_wal_keep_size is reached, or nil if that is not set.
	Room *uint64 `json:"room_bytes"`
	// Local is set if the slot belongs to the database that was queried.
	Local bool `json:"-"`
}

// Summary describes what the slot retains, as a phrase to follow its name.
func (u SlotUsage) Summary() string {
	switch retains := "retains " + humanize.Bytes(u.Retained) + " of WAL"; {
	case u.Lost:
		return "has lost WAL that it needs"
	case u.Room != nil:
		return retains + ", " + humanize.Bytes(*u.Room) + " short of max_slot_wal_keep_size"
	default:
		return retains
	}
}
