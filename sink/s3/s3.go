// Package s3 stands in for Confluent's S3 sink.
//
// A file holds consecutive records of one partition and one folder, and is named
// after the first. So the objects of a folder form a chain, and whoever reads on
// from a committed offset meets the name of each in turn. One that exists is never
// written again: it is asked how far it reaches, and the next file starts there.
// That makes any cut safe, by count, clock or lack of room, as long as
//
//  1. a partition's files are stored in order;
//  2. no offset is committed that an object reaches past;
//  3. a record's folder is the same in every run. Where the wall clock chooses
//     it, the reading is committed before it is used.
package s3

import (
	"context"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/sink/s3/fileformat"
)

// A step has to be stored well within the time that a group waits for a member.
const stepRecords, stepFiles = 10_000, 100

// Sink is a checked config.
type Sink struct {
	store     store
	layout    layout
	rotation  rotation
	formats   formatSet
	onNull    string
	retryWait time.Duration
}

// New checks a config, and does no I/O.
func New(v properties.Values) *Sink {
	s := &Sink{
		store: readStore(v), layout: readLayout(v), formats: readFormats(v),
		onNull: v.Text("behavior.on.null.values"), retryWait: v.MillisAtLeast("retry.backoff.ms", 0),
	}
	s.rotation = readRotation(v, s.layout.zone)
	if s.onNull == "write" && s.formats[keyPart] == nil {
		v.Fail("behavior.on.null.values", "can write a tombstone only as its key").WithFix("set store.kafka.keys=true, or choose ignore")
	}
	return s
}

// Address implements connector.Sink.
func (s *Sink) Address() string { return s.Files().Root.String() }

// RetryWait implements connector.Sink.
func (s *Sink) RetryWait() time.Duration { return s.retryWait }

// Step implements connector.Sink.
func (s *Sink) Step() int { return min(stepRecords, stepFiles*min(s.rotation.records, stepRecords)) }

// Probe implements connector.Sink.
func (s *Sink) Probe(ctx context.Context, config properties.Section) {
	if _, err := s.store.open(ctx); err != nil {
		config.Fail("s3.bucket.name", "%w", err)
	}
}

// Open implements connector.Sink.
func (s *Sink) Open(ctx context.Context, task plugin.SinkTask) (plugin.SinkWriter, error) {
	b, err := s.store.open(ctx)
	if err != nil {
		return nil, err
	}
	return newWriter(s, task, b), nil
}

// Files is what a reader of the bucket needs to know of a sink.
type Files struct {
	// Root has a folder for each topic, unless Delimiter is no slash.
	Root      objectstore.Location
	Delimiter string
	Values    fileformat.Format
}

// Files describes what the sink writes.
func (s *Sink) Files() Files {
	return Files{
		Root: objectstore.Location{Bucket: s.store.bucket, Path: strings.TrimSuffix(s.layout.root, "/")}, Delimiter: s.layout.folderDelimiter,
		Values: s.formats[valuePart],
	}
}
