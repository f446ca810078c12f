// Package s3 is a replacement for Confluent's S3 sink connector. It is a Connect sink (see internal/connect/plugin),
// which a worker feeds with Kafka records. It is not a sink.Sink, and no mirror writes to it.
//
// A file holds consecutive records of one partition and one folder, and is named after the offset of the first. So the
// objects of a folder form a chain, and a task that resumes from a committed offset comes to the name of each in turn.
// An existing object is never written again: the task finds out how far it reaches, and starts the next file there.
// That makes it safe to close a file at any point, whether for its record count, the time or lack of disk space, as
// long as
//
//  1. a partition's files are stored in order;
//  2. no offset is committed that an object reaches past;
//  3. a record's folder is the same in every run. Where the wall clock chooses the folder, the clock's reading is
//     committed before it is used.
//
// Its Go API is not promised.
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

// stepRecords and stepFiles bound one step of a task, which has to be stored well within the time that a consumer group
// waits for a member.
const stepRecords, stepFiles = 10_000, 100

// Sink is the validated config of an S3 sink connector. It implements plugin.Sink.
type Sink struct {
	bucketConfig bucketConfig
	layout       layout
	rotation     rotation
	formats      formatSet
	onNull       string
	retryWait    time.Duration
}

// New validates a config, and does no I/O.
func New(v properties.Values) *Sink {
	s := &Sink{
		bucketConfig: readBucketConfig(v), layout: readLayout(v), formats: readFormats(v),
		onNull: v.Text("behavior.on.null.values"), retryWait: v.MillisAtLeast("retry.backoff.ms", 0),
	}
	s.rotation = readRotation(v, s.layout.zone)
	if s.onNull == "write" && s.formats[keyPart] == nil {
		v.Fail("behavior.on.null.values", "can write a tombstone only as its key").WithFix("set store.kafka.keys=true, or choose ignore")
	}
	return s
}

// Address implements plugin.Sink.
func (s *Sink) Address() string { return s.Files().Root.String() }

// RetryWait implements plugin.Sink.
func (s *Sink) RetryWait() time.Duration { return s.retryWait }

// Step implements plugin.Sink.
func (s *Sink) Step() int { return min(stepRecords, stepFiles*min(s.rotation.records, stepRecords)) }

// Probe implements plugin.Sink.
func (s *Sink) Probe(ctx context.Context, config properties.Section) {
	if _, err := s.bucketConfig.open(ctx); err != nil {
		config.Fail("s3.bucket.name", "%w", err)
	}
}

// Open implements plugin.Sink.
func (s *Sink) Open(ctx context.Context, task plugin.SinkTask) (plugin.SinkWriter, error) {
	b, err := s.bucketConfig.open(ctx)
	if err != nil {
		return nil, err
	}
	return newWriter(s, task, b), nil
}

// Files is what a reader of the bucket needs to know of a sink.
type Files struct {
	// Root has a folder for each topic, provided that Delimiter is a slash.
	Root      objectstore.Location
	Delimiter string
	Values    fileformat.Format
}

// Files describes what the sink writes.
func (s *Sink) Files() Files {
	return Files{
		Root: objectstore.Location{Bucket: s.bucketConfig.bucket, Path: strings.TrimSuffix(s.layout.root, "/")}, Delimiter: s.layout.folderDelimiter,
		Values: s.formats[valuePart],
	}
}
