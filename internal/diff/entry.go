package diff

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The values of entry.op that the comparison treats specially. opBegin is the status in a transaction's metadata event.
const (
	opRead   = "r"
	opDelete = "d"
	opBegin  = "BEGIN"
)

// A position says when a change was made, as far as its record tells.
type position struct {
	// millis is the time of the commit or the snapshot, or else of the record itself.
	millis int64
	// committed is set if millis is the time of a commit, and so is the same on both sides.
	committed bool
	lsn       int64 // 0 if unknown
}

// An entry is a record, together with what is needed to pair it. It holds no decoded content, so that its size is
// known.
type entry struct {
	*kgo.Record
	position
	side    side
	op      string // "" if unknown
	version string
	key     digest // of the key without its schema
	content digest
	// id is the same in the record's counterpart, unless the two differ in a value that identifies them. In that case
	// they may still share one of their fallbackIDs.
	id          digest
	fallbackIDs []digest
	// unique is set if another record with the same id on this side must be a repeat.
	unique bool
	// keyHasSchema is set if the key's bytes, and so its partition, may depend on the prefix.
	keyHasSchema  bool
	metadataEvent bool
	// transaction identifies the transaction of a BEGIN or an END. empty is set in an END that counts no events.
	transaction digest
	empty       bool
	// late is set if the record was written after the topics were first listed.
	late bool
	// duplicateOf locates an earlier record of the same side and id, or is nil.
	duplicateOf *address
}

type address struct {
	partition int32
	offset    int64
}

func (p address) String() string { return fmt.Sprintf("partition %d offset %d", p.partition, p.offset) }

func (e *entry) address() address { return address{e.Partition, e.Offset} }
func (e *entry) where() string    { return e.Topic + " " + e.address().String() }

// entry returns the entry of a record. before is the previous entry in the same partition, or nil.
func (d *decoder) entry(ctx context.Context, record *kgo.Record, before *entry) (*entry, error) {
	c, err := d.content(ctx, record)
	if err != nil {
		return nil, err
	}
	e := &entry{
		Record: record, side: d.side, op: first(c.event["op"]).str(), version: first(c.source["version"]).str(),
		key: digestOf(c.key.body.identity()), keyHasSchema: c.key.schema != nil, metadataEvent: c.isMetadataEvent(),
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

// identify sets id, fallbackIDs and unique. If the key, the op and the LSN do not identify a record, its id is its
// content. Equal records then pair first, and the others pair in their order.
func (e *entry) identify() {
	key, lsn := string(e.key[:]), strconv.FormatInt(e.lsn, 10)
	switch keyed := e.Key != nil; {
	case e.op == opRead && keyed:
		e.id, e.unique = digestOf(key, e.op), true
	case e.Value == nil && keyed && e.lsn != 0:
		e.id, e.unique, e.fallbackIDs = digestOf(key, "tombstone", lsn), true, []digest{digestOf("key", key, e.op)}
	case e.Value == nil || e.op == opRead || e.lsn == 0:
		e.id, e.fallbackIDs = e.content, []digest{digestOf("key", key, e.op)}
	default:
		e.id, e.unique = e.content, true
		if keyed {
			e.id = digestOf(key, e.op, lsn)
		}
		e.fallbackIDs = []digest{digestOf("lsn", lsn, e.op), digestOf("commit", strconv.FormatInt(e.millis, 10), key, e.op)}
	}
}

// detach copies the record out of its fetch, and returns about how much memory the entry takes.
func (e *entry) detach() (size int) {
	const entryOverhead, headerOverhead = 1024, 48
	r := e.Record
	e.Record = &kgo.Record{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp,
		Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value),
	}
	for _, h := range r.Headers {
		e.Headers = append(e.Headers, kgo.RecordHeader{Key: strings.Clone(h.Key), Value: bytes.Clone(h.Value)})
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size + entryOverhead + len(r.Key) + len(r.Value)
}
