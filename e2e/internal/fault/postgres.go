package fault

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"sync/atomic"
	"testing"
)

// The points of Postgres.
const (
	CreateSlot Point = "the creation of a slot"
	CopyChunk  Point = "the copy of a chunk"
	// Confirm is a report that moves the slot.
	Confirm Point = "a confirmation"
	// CopySlot begins the switch to reading a backlog through SQL, and FetchBacklog reads a chunk of it. Reconnect is the
	// start of a second WAL sender, as at the switch back.
	CopySlot     Point = "the copy of a slot"
	FetchBacklog Point = "the read of a backlog"
	Reconnect    Point = "the reconnect of a replication stream"
)

// Postgres returns a link for clients that do not ask for TLS.
func Postgres(t testing.TB, traps *Traps, server string) *Link {
	return newLink(t, traps, server, func(*Link) dialogue { return new(postgresDialogue) })
}

type postgresDialogue struct {
	started   bool
	confirmed uint64
	asked     atomic.Pointer[Point]
	// followsAnother is set once the connection has been given the search path of an earlier one.
	followsAnother bool
}

func (d *postgresDialogue) request(from *bufio.Reader) ([]byte, Point, error) {
	kindBytes := 1
	if !d.started { // the first message has no kind
		d.started, kindBytes = true, 0
	}
	header, err := from.Peek(kindBytes + 4)
	if err != nil {
		return nil, "", err
	}
	message := make([]byte, kindBytes+int(binary.BigEndian.Uint32(header[kindBytes:])))
	if _, err := io.ReadFull(from, message); err != nil {
		return nil, "", err
	}
	point := d.pointOf(message[0], message[kindBytes+4:])
	if point != "" {
		d.asked.CompareAndSwap(nil, &point)
	}
	return message, point, nil
}

func (d *postgresDialogue) pointOf(kind byte, body []byte) Point {
	const flushedAt = 1 + 8
	switch {
	case kind == 'Q' && bytes.HasPrefix(body, []byte("CREATE_REPLICATION_SLOT")):
		return CreateSlot
	case kind == 'Q' && d.followsAnother && bytes.HasPrefix(body, []byte("START_REPLICATION")):
		return Reconnect
	case bytes.Contains(body, []byte("pg_copy_logical_replication_slot")):
		return CopySlot
	case bytes.Contains(body, []byte("pg_logical_slot_get_binary_changes")):
		return FetchBacklog
	case kind == 'Q' && bytes.Contains(body, []byte("TO STDOUT")):
		return CopyChunk
	case kind == 'Q' && bytes.Contains(body, []byte("set_config('search_path'")):
		d.followsAnother = true
	case kind == 'd' && len(body) >= flushedAt+8 && body[0] == 'r':
		if flushed := binary.BigEndian.Uint64(body[flushedAt:]); flushed > d.confirmed {
			d.confirmed = flushed
			return Confirm
		}
	}
	return ""
}

// reply takes whatever comes next for the answer.
func (d *postgresDialogue) reply(from *bufio.Reader) (message []byte, point Point, err error) {
	if _, err := from.Peek(1); err != nil {
		return nil, "", err
	}
	if asked := d.asked.Swap(nil); asked != nil {
		point = *asked
	}
	message = make([]byte, from.Buffered())
	_, err = io.ReadFull(from, message)
	return message, point, err
}
