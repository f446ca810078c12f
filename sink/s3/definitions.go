package s3

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/sink/s3/fileformat"
)

// Class is Confluent's S3 sink.
var Class = plugin.Class{
	Class: properties.Class{
		Name: "io.confluent.connect.s3.S3SinkConnector", Note: "See [the S3 sink](../guides/s3-sink.md).",
		Definitions: slices.Concat(storeDefinitions, formatDefinitions, layoutDefinitions, rotationDefinitions),
	},
	Version: "12.2.0",
	NewSink: func(v properties.Values) plugin.Sink { return New(v) },
}

const (
	jsonFormat    = "io.confluent.connect.s3.format.json.JsonFormat"
	avroFormat    = "io.confluent.connect.s3.format.avro.AvroFormat"
	parquetFormat = "io.confluent.connect.s3.format.parquet.ParquetFormat"
	bytesFormat   = "io.confluent.connect.s3.format.bytearray.ByteArrayFormat"

	partitioners       = "io.confluent.connect.storage.partitioner."
	defaultPartitioner = partitioners + "DefaultPartitioner"
	fieldPartitioner   = partitioners + "FieldPartitioner"
	timePartitioner    = partitioners + "TimeBasedPartitioner"
	dailyPartitioner   = partitioners + "DailyPartitioner"
	hourlyPartitioner  = partitioners + "HourlyPartitioner"

	roleProvider = "io.confluent.connect.s3.auth.AwsAssumeRoleCredentialsProvider"
	rolePrefix   = "s3.credentials.provider.sts.role."
)

var (
	choices = strings.Fields
	formats = []string{jsonFormat, avroFormat, parquetFormat, bytesFormat}
)

var storeDefinitions = slices.Concat(properties.Definitions{
	{Name: "s3.bucket.name", Required: true},
	{Name: "s3.region", Default: "us-west-2"},
	{Name: "store.url"},
	{Name: "s3.path.style.access.enabled", Kind: properties.Bool, Default: "true", Note: "It applies only with store.url."},
	{Name: "storage.class", Default: "io.confluent.connect.s3.storage.S3Storage", Support: properties.Rejected, Note: "Java classes cannot be loaded; remove it."},
	{Name: "aws.access.key.id"},
	{Name: "aws.secret.access.key", Kind: properties.Secret},
	{Name: "s3.credentials.provider.class", Note: "AwsAssumeRoleCredentialsProvider is supported. Any provider class of the AWS SDK selects the SDK's default chain."},
	{Name: rolePrefix + "arn"},
	{Name: rolePrefix + "session.name", Default: "tailrace"},
	{Name: rolePrefix + "external.id", Kind: properties.Secret},
	{Name: "s3.ssea.name", Choices: choices("AES256 aws:kms aws:kms:dsse")},
	{Name: "s3.sse.kms.key.id"},
	{Name: "s3.sse.customer.key", Kind: properties.Secret, Note: "32 bytes in base64, with s3.ssea.name=AES256."},
	{Name: "s3.acl.canned", Choices: choices("private public-read public-read-write authenticated-read aws-exec-read bucket-owner-read bucket-owner-full-control")},
	{Name: "s3.object.tagging", Kind: properties.Bool, Default: "false", Note: "Tags are sent with the object, so s3:PutObjectTagging is required."},
	{Name: "s3.object.tagging.key.value.pairs", Kind: properties.List},
	{Name: "retry.backoff.ms", Kind: properties.Int, Default: "5000"},
	{Name: "s3.proxy.url", Support: properties.Rejected, Note: "Set HTTPS_PROXY in the environment instead."},
	{Name: "s3.part.size", Support: properties.Ignored, Note: "Each object is uploaded in one request."},
}, properties.IgnoredKeys(`
	s3.part.retries s3.retry.backoff.ms s3.wan.mode s3.send.digest s3.http.send.expect.continue s3.elastic.buffer.* s3.proxy.user s3.proxy.password
	s3.object.behavior.on.tagging.error shutdown.timeout.ms max.write.duration.ms enable.conditional.writes max.files.scan.limit`))

var formatDefinitions = slices.Concat(properties.Definitions{
	{Name: "format.class", Required: true, Choices: formats},
	{Name: "s3.compression.type", Default: "none", Choices: choices("none gzip")},
	{Name: "s3.compression.level", Kind: properties.Int, Default: "-1"},
	{Name: "json.decimal.format", Default: "BASE64", Choices: choices("BASE64 NUMERIC")},
	{Name: "avro.codec", Default: "null", Choices: fileformat.AvroCodecs, Unsupported: choices("bzip2 xz"), Note: "Choose another codec."},
	{Name: "parquet.codec", Default: "snappy", Choices: slices.Sorted(maps.Keys(fileformat.ParquetCodecs)), Unsupported: choices("lz4 lzo"), Note: "Choose another codec."},
	{Name: "connect.meta.data", Kind: properties.Bool, Default: "true"},
	{Name: "format.bytearray.extension", Default: ".bin"},
	{Name: "format.bytearray.separator", Note: "A line feed by default."},
	{Name: "store.kafka.keys", Kind: properties.Bool, Default: "false"},
	{Name: "store.kafka.headers", Kind: properties.Bool, Default: "false"},
	{Name: "keys.format.class", Default: avroFormat, Choices: formats},
	{Name: "headers.format.class", Default: avroFormat, Choices: formats[:3]},
	{Name: "behavior.on.null.values", Default: "fail", Choices: choices("fail ignore write")},
	{Name: "report.null.values.to.dlq", Support: properties.Ignored, Note: "An ignored tombstone is never sent to the dead-letter queue."},
	{Name: "schema.compatibility", Support: properties.Ignored, Note: "Any change of schema starts a new file, so no field is ever dropped to fit."},
}, properties.IgnoredKeys(`schema.cache.size schemas.cache.config schema.generator.class enhanced.avro.schema.support allow.optional.map.keys`))

var layoutDefinitions = properties.Definitions{
	{Name: "topics.dir", Default: "topics"},
	{Name: "directory.delim", Default: "/"},
	{Name: "file.delim", Default: "+"},
	{Name: "filename.offset.zero.pad.width", Kind: properties.Int, Default: "10"},
	{Name: "tombstone.encoded.partition", Default: "tombstone"},
	{Name: "s3.schema.partition.affix.type", Default: "NONE", Choices: choices("NONE PREFIX SUFFIX")},
	{Name: "partitioner.class", Default: defaultPartitioner, Choices: []string{defaultPartitioner, fieldPartitioner, timePartitioner, dailyPartitioner, hourlyPartitioner}},
	{Name: "partition.field.name", Kind: properties.List, Note: "A dot selects a nested field."},
	{Name: "path.format", Note: "Joda's pattern letters are supported, except those for eras and time zones."},
	{Name: "partition.duration.ms", Kind: properties.Int, Default: "-1"},
	{Name: "locale", Note: "The names of months and days are available only in English."},
	{Name: "timezone"},
	{Name: "timestamp.extractor", Default: "Wallclock", Choices: choices("Wallclock Record RecordField")},
	{Name: "timestamp.field", Default: "timestamp"},
}

var rotationDefinitions = properties.Definitions{
	{Name: "flush.size", Kind: properties.Int, Required: true},
	{Name: "rotate.interval.ms", Kind: properties.Int, Default: "-1", Note: "It also closes a file that has been open for this long, with any partitioner."},
	{Name: "rotate.schedule.interval.ms", Kind: properties.Int, Default: "-1"},
	{Name: "rotate.file.on.partition.change", Kind: properties.Bool, Default: "true"},
	{Name: "partitioner.max.open.files", Support: properties.Ignored},
	{Name: "tailrace.rotate.fallback.ms", Kind: properties.Int, Default: "600000", Note: "Tailrace only. If neither rotation interval is set, a file is closed once it has been open for this long."},
	{Name: "tailrace.spool.bytes", Kind: properties.Int, Default: "1073741824", Note: "Tailrace only. Once a task's open files take this many bytes on disk, it closes the largest."},
}
