package kafka

import (
	"fmt"
	"hash/maphash"

	"github.com/tailrace-cdc/tailrace/envelope"
)

var keySeed = maphash.MakeSeed()

// supersededKeys is the set of keys that changed while a snapshot of their table was being taken. A mirror applies the
// snapshot before the changes, but any other consumer of the topic would take the snapshot's row for the later state.
type supersededKeys struct{ hashSet }

// note remembers the key of a streamed change. For a row of the snapshot, it reports whether a change has superseded
// the row.
func (o *supersededKeys) note(c *envelope.Change, key []byte) (found bool, err error) {
	if key == nil {
		return false, nil
	}
	if hash := maphash.Bytes(keySeed, key) ^ maphash.String(keySeed, c.Table.ID); c.Op == envelope.Read {
		found, err = o.has(hash)
	} else {
		err = o.add(hash)
	}
	if err != nil {
		return false, fmt.Errorf("cannot keep track of the rows of %s that change during its snapshot: %w", c.Table, err)
	}
	return found, nil
}
