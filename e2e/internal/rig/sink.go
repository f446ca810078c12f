package rig

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// Sink is the config of an S3 sink, with a folder of its own in the shared bucket.
type Sink struct {
	t      testing.TB
	Name   string
	Path   string // in the API
	Config map[string]string
	Bucket *s3.Client
}

// NewSink returns one for JSON without schemas, and then the given properties, each key=value.
func NewSink(t testing.TB, properties ...string) *Sink {
	name := UniqueName()
	s := &Sink{t: t, Name: name, Path: "/connectors/" + name, Bucket: peer.S3Client(S3(t).Address), Config: map[string]string{
		"name": name, "connector.class": "io.confluent.connect.s3.S3SinkConnector", "format.class": "io.confluent.connect.s3.format.json.JsonFormat",
		"s3.bucket.name": peer.Bucket, "s3.region": "us-east-1", "store.url": "http://" + S3(t).Address, "topics.dir": name,
		"aws.access.key.id": peer.AccessKey, "aws.secret.access.key": peer.SecretKey,
		"key.converter": "StringConverter", "value.converter": "JsonConverter", "value.converter.schemas.enable": "false",
		"flush.size": "1000000", "retry.backoff.ms": "200",
		"consumer.override.session.timeout.ms": "6000", "consumer.override.heartbeat.interval.ms": "300", "consumer.override.metadata.max.age.ms": "500",
	}}
	s.Set(properties...)
	return s
}

// Set sets properties.
func (s *Sink) Set(properties ...string) {
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		s.Config[key] = value
	}
}

// Standalone returns the config as one that a standalone worker can be given.
func (s *Sink) Standalone(broker string) *Capture {
	return &Capture{t: s.t, Broker: broker, Config: s.Config}
}

// Put creates the connector, or updates it.
func (s *Sink) Put(api API) {
	s.t.Helper()
	api.Must(http.MethodPut, s.Path+"/config", s.Config)
}

// Objects returns what its folder holds, unzipped, by the rest of each name.
func (s *Sink) Objects() map[string][]byte {
	s.t.Helper()
	objects := map[string][]byte{}
	for pages := s3.NewListObjectsV2Paginator(s.Bucket, &s3.ListObjectsV2Input{Bucket: new(peer.Bucket), Prefix: new(s.Name + "/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(s.t.Context())
		must(s.t, err)
		for _, listed := range page.Contents {
			object, err := s.Bucket.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: new(peer.Bucket), Key: listed.Key})
			must(s.t, err)
			content := io.Reader(object.Body)
			if strings.HasSuffix(*listed.Key, ".gz") {
				content, err = gzip.NewReader(content)
				must(s.t, err)
			}
			objects[strings.TrimPrefix(*listed.Key, s.Name+"/")], err = io.ReadAll(content)
			must(s.t, err)
			must(s.t, object.Body.Close())
		}
	}
	return objects
}

// Plant stores an object in its folder, as another sink would.
func (s *Sink) Plant(name, content string) {
	s.t.Helper()
	_, err := s.Bucket.PutObject(s.t.Context(), &s3.PutObjectInput{Bucket: new(peer.Bucket), Key: new(s.Name + "/" + name), Body: bytes.NewReader([]byte(content))})
	must(s.t, err)
}

// AwaitCommitted waits until its consumer group has reached the end of the given topics.
func (s *Sink) AwaitCommitted(address string, topics ...string) {
	s.t.Helper()
	client := KafkaClient(s.t, address)
	defer client.Close()
	admin := kadm.NewClient(client)
	Eventually(s.t, func() (behind error) {
		ends, err := admin.ListEndOffsets(s.t.Context(), topics...)
		if err != nil {
			return err
		}
		committed, _ := admin.FetchOffsets(s.t.Context(), "connect-"+s.Name) // a group that is new has none
		behind = ends.Error()
		ends.Each(func(end kadm.ListedOffset) {
			if at, _ := committed.Lookup(end.Topic, end.Partition); max(at.At, 0) != end.Offset {
				behind = fmt.Errorf("topic %s, partition %d, is committed at %d of %d", end.Topic, end.Partition, at.At, end.Offset)
			}
		})
		return behind
	})
}

// Topic is one that a test writes to itself.
type Topic struct {
	t      testing.TB
	Name   string
	Client *kgo.Client
}

// NewTopic creates one.
func NewTopic(t testing.TB, address, name string, partitions int32) *Topic {
	t.Helper()
	client := KafkaClient(t, address, kgo.DefaultProduceTopic(name), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(100))
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), partitions, -1, nil, name)
	must(t, err)
	return &Topic{t, name, client}
}

// Write appends records, each a key, a space and a value. Null stands for either.
func (c *Topic) Write(partition int32, records ...string) {
	c.t.Helper()
	var batch []*kgo.Record
	for _, record := range records {
		key, value, _ := strings.Cut(record, " ")
		batch = append(batch, &kgo.Record{Partition: partition, Key: nullable(key), Value: nullable(value)})
	}
	must(c.t, c.Client.ProduceSync(c.t.Context(), batch...).FirstErr())
}

// Expire removes the records before an offset, as retention does.
func (c *Topic) Expire(partition int32, offset int64) {
	c.t.Helper()
	var before kadm.Offsets
	before.AddOffset(c.Name, partition, offset, -1)
	deleted, err := kadm.NewClient(c.Client).DeleteRecords(c.t.Context(), before)
	must(c.t, cmp.Or(err, deleted.Error()))
}

func nullable(text string) []byte {
	if text == Null {
		return nil
	}
	return []byte(text)
}
