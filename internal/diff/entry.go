package diff

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The values of entry.op that matter here. The last is the status of a transaction.
const (
	opRead   = "r"
	opDelete = "d"
	opBegin  = "BEGIN"
)

// A position says when a change was made, as far as its record tells.
type position struct {
	// millis is the time of the commit or the snapshot, or else of the record itself.
	millis int64
	// committed says that millis is a commit's, and so the same on both sides.
	committed bool
	lsn       int64 // 0 if unknown
}

// An entry is a record, with what it takes to pair it. It holds nothing
// decoded, so that its size is known.
type entry struct {
	*kgo.Record
	position
	side    side
	op      string // "" if unknown
	version string
	key     digest // of the key without its schema
	content digest
	// id is shared with the counterpart, unless the two differ in the very thing
	// that identifies them. Then they may still share one of kin.
	id  digest
	kin []digest
	// unique says that another record with this id on this side is a repeat.
	unique bool
	// keyHasSchema says that the key's bytes, and so its partition, may depend on the prefix.
	keyHasSchema bool
	sideChannel  bool
	// transaction is set in a BEGIN and in an END, and empty in an END that counts no events.
	transaction digest
	empty       bool
	// late says that the record came after the first listing.
	late bool
	// twin is an earlier record of the same side and id.
	twin *place
}

type place struct {
	partition int32
	offset    int64
}

func (p place) String() string { return fmt.Sprintf("partition %d offset %d", p.partition, p.offset) }

func (e *entry) place() place  { return place{e.Partition, e.Offset} }
func (e *entry) where() string { return e.Topic + " " + e.place().String() }

// entry describes a record. The one before it in its partition may be nil.
func (d *decoder) entry(ctx context.Context, record *kgo.Record, before *entry) (*entry, error) {
	c, err := d.content(ctx, record)
	if err != nil {
		return nil, err
	}
	e := &entry{
		Record: record, side: d.side, op: first(c.event["op"]).str(), version: first(c.source["version"]).str(),
		key: digestOf(c.key.body.identity()), keyHasSchema: c.key.schema != nil, sideChannel: c.isSideChannel(),
	}
	e.lsn, e.millis = first(c.source["lsn"]).integer(), first(c.source["ts_ms"]).integer()
	if value := c.value.body; strings.HasPrefix(value.names(), "status,id,event_count,data_collections") {
		id, lsn, _ := strings.Cut(value.member("id").str(), ":")
		e.op, e.transaction, e.empty = value.member("status").str(), digestOf(id), value.member("event_count").str() == "0"
		e.lsn, _ = strconv.ParseInt(lsn, 10, 64)
		e.millis = value.member("ts_ms").integer()
	}
	e.committed = e.millis != 0 && e.op != opRead
	if e.millis == 0 {
		e.millis = record.Timestamp.UnixMilli()
	}
	// A tombstone belongs to the delete that it follows.
	if record.Value == nil && e.lsn == 0 && before != nil && before.key == e.key && (before.op == opDelete || before.Value == nil && before.committed) {
		e.position = before.position
	}

	c.mask(d.prefix)
	e.content = c.digest()
	e.identify()
	return e, nil
}

// identify sets id, kin and unique. Where key, op and LSN do not single a record
// out, its id is its content: equal records pair first, and the rest in their order.
func (e *entry) identify() {
	key, lsn := string(e.key[:]), strconv.FormatInt(e.lsn, 10)
	switch keyed := e.Key != nil; {
	case e.op == opRead && keyed:
		e.id, e.unique = digestOf(key, e.op), true
	case e.Value == nil && keyed && e.lsn != 0:
		e.id, e.unique, e.kin = digestOf(key, "tombstone", lsn), true, []digest{digestOf("key", key, e.op)}
	case e.Value == nil || e.op == opRead || e.lsn == 0:
		e.id, e.kin = e.content, []digest{digestOf("key", key, e.op)}
	default:
		e.id, e.unique = e.content, true
		if keyed {
			e.id = digestOf(key, e.op, lsn)
		}
		e.kin = []digest{digestOf("lsn", lsn, e.op), digestOf("commit", strconv.FormatInt(e.millis, 10), key, e.op)}
	}
}

// detach copies the record out of its fetch, and returns about how much memory the entry takes.
func (e *entry) detach() (size int) {
	const entryOverhead, headerOverhead = 1024, 48
	r := e.Record
	e.Record = &kgo.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
	for _, h := range r.Headers {
		e.Headers = append(e.Headers, kgo.RecordHeader{Key: strings.Clone(h.Key), Value: bytes.Clone(h.Value)})
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size + entryOverhead + len(r.Key) + len(r.Value)
}
