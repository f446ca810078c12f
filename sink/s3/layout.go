package s3

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// maxKeyBytes is S3's limit on a key, and nameRoom is how much of it an offset and an extension may take.
const maxKeyBytes, nameRoom = 1024, 64

// layout names the objects.
type layout struct {
	root, folderDelimiter, fileDelimiter string
	offsetDigits                         int
	tombstones, affix                    string
	zone                                 *time.Location

	// At most one of fields and byTime is set. With neither, a partition has one folder.
	fields []string
	byTime *timePartitioning
}

// A partitionPath identifies the folder that some of a partition's records go into.
type partitionPath struct {
	topic, schema string
	// folder is empty if the wall clock chooses it.
	folder string
}

func readLayout(v properties.Values) layout {
	l := layout{
		root: v.Text("topics.dir"), folderDelimiter: v.Text("directory.delim"), fileDelimiter: v.Text("file.delim"),
		offsetDigits: v.AtLeast("filename.offset.zero.pad.width", 0), tombstones: cmp.Or(v.Text("tombstone.encoded.partition"), "tombstone"),
		affix: v.Text("s3.schema.partition.affix.type"),
	}
	var err error
	if l.zone, err = java.Zone(v.Text("timezone")); err != nil {
		v.Fail("timezone", "is not known").WithFix("write one such as UTC or Europe/Paris")
	}
	if l.root != "" && (strings.HasPrefix(l.root, "/") || strings.HasSuffix(l.root, "/")) {
		v.Warn("topics.dir", "starts or ends with a slash, so each name has an empty folder in it, which some stores refuse")
	}
	if l.offsetDigits > nameRoom/2 {
		v.Fail("filename.offset.zero.pad.width", "is more than an offset can have").WithFix("make it 19 or less")
	}
	switch v.Text("partitioner.class") {
	case defaultPartitioner:
	case fieldPartitioner:
		if l.fields = v.List("partition.field.name"); l.fields == nil {
			v.Fail("partition.field.name", "is required with FieldPartitioner").WithFix("set it")
		}
	default:
		l.byTime = readTimePartitioning(v, l.zone)
	}
	return l
}

// byWallClock reports whether a record's folder depends on when it is read.
func (l *layout) byWallClock() bool { return l.byTime != nil && l.byTime.extract == nil }

// pathOf returns a record's partitionPath, and the record's time if folders are chosen by time.
func (l *layout) pathOf(r *plugin.Consumed, now time.Time) (to partitionPath, at time.Time, err error) {
	to.topic = r.Topic
	if l.affix != "NONE" {
		to.schema = "schema_name=null"
		if r.Value.Schema != nil && r.Value.Schema.Name != "" {
			to.schema = "schema_name=" + escape(r.Value.Schema.Name)
		}
	}
	switch {
	case r.Value.Value == nil:
		to.schema, to.folder = "", l.tombstones
	case l.byWallClock():
		at = now
	case l.byTime != nil:
		if at, err = l.byTime.extract(r); err == nil {
			to.folder = l.byTime.folder(at)
		}
	case l.fields != nil:
		to.folder, err = l.byFields(r.Value)
	default:
		to.folder = "partition=" + strconv.Itoa(int(r.From.Number))
	}
	if size := len(l.root) + len(to.topic) + len(to.schema) + len(to.folder) + len(r.From.Topic) + nameRoom; size > maxKeyBytes {
		err = check.Errorf("the name of its object would pass S3's %d bytes", maxKeyBytes).WithFix("partition by a shorter field")
	}
	return to, at, err
}

func (l *layout) byFields(value record.Datum) (string, error) {
	folders := make([]string, len(l.fields))
	for i, name := range l.fields {
		field, err := lookUp(value, name)
		if err != nil {
			return "", fmt.Errorf("partition.field.name: %w", err)
		}
		switch field.Value.(type) {
		case nil:
			folders[i] = name + "=null"
		case string, bool, int8, int16, int32, int64:
			folders[i] = name + "=" + escape(fmt.Sprint(field.Value))
		default:
			return "", check.Errorf("partition.field.name: field %s holds %s", name, smt.Describe(field.Value)).
				WithFix("name a field that holds text, a whole number or a boolean")
		}
	}
	return strings.Join(folders, l.folderDelimiter), nil
}

// lookUp returns the field at a path. A dot selects a nested field, unless a field has the dot in its name. Any field
// under a null is null.
func lookUp(in record.Datum, path string) (record.Datum, error) {
	if field, found := event.Field(in.Value, path); found || in.Value == nil {
		return field, nil
	}
	name, rest, nested := strings.Cut(path, ".")
	if field, found := event.Field(in.Value, name); found && nested {
		return lookUp(field, rest)
	}
	return record.Datum{}, check.Errorf("the value has no field %s", name).WithFix("correct the name")
}

// escape percent-encodes slashes and control characters, so that a value cannot add folders.
func escape(value string) string {
	var escaped strings.Builder
	for _, r := range value {
		if r == '/' || r == '\\' || (r <= unicode.MaxASCII && unicode.IsControl(r)) {
			fmt.Fprintf(&escaped, "%%%02X", r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// stem returns a file's name without its extension. The name has the topic that was read, even if a transform has
// chosen another topic for the folder, since otherwise two files could share a name.
func (l *layout) stem(from plugin.Partition, in partitionPath, wall time.Time, offset int64) string {
	if in.folder == "" {
		in.folder = l.byTime.folder(wall)
	}
	folders := []string{l.root, in.topic, in.schema, in.folder}
	if l.affix == "SUFFIX" {
		folders[2], folders[3] = in.folder, in.schema
	}
	var name strings.Builder
	for _, folder := range folders {
		if folder != "" {
			name.WriteString(folder + l.folderDelimiter)
		}
	}
	fmt.Fprintf(&name, "%s%s%d%s%0*d", from.Topic, l.fileDelimiter, from.Number, l.fileDelimiter, l.offsetDigits, offset)
	return name.String()
}
