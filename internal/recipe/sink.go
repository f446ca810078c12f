package recipe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/tailrace"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/sink/s3"
	"github.com/tailrace-cdc/tailrace/sink/s3/fileformat"
)

// Sink is what the recipe needs of an S3 sink.
type Sink struct {
	name   string
	topics kafka.Subscription
	// root has a folder for each topic.
	root objectstore.Location
}

// neededPrefixes are the prefixes of the properties that the recipe reads. Other properties may hold placeholders,
// which only a worker resolves.
var neededPrefixes = []string{
	"name", "connector.class", "topics", "transforms", "predicates",
	"s3.bucket.name", "format.class", "json.", "directory.delim", "flush.size",
}

// ReadSink reads an S3 sink's config file, and reports every setting that makes the sink's files unusable for the
// recipe.
func ReadSink(path string) (Sink, error) {
	given, err := properties.ReadFile(path)
	if err != nil {
		return Sink{}, err
	}
	var report properties.Report
	config := properties.Set{}
	for key, value := range given {
		if slices.ContainsFunc(neededPrefixes, func(start string) bool { return strings.HasPrefix(key, start) }) {
			config[key] = value
		}
	}
	v := config.Section(&report).Read(slices.Concat(task.DefinitionsFor(&s3.Class), s3.Class.Definitions))
	if !s3.Class.HasName(v.Text("connector.class")) {
		return Sink{}, check.Errorf("%s is not the config of an S3 sink", path).WithFix("its connector.class must be %s", s3.Class.Name)
	}
	files := s3.New(v).Files()
	sink := Sink{name: v.Text("name"), topics: task.ReadSubscription(v), root: files.Root}
	switch format, isJSON := files.Values.(fileformat.JSON); {
	case !isJSON:
		v.Fail("format.class", "must be JsonFormat, whose values are known to load exactly")
	case format.NumericDecimals:
		v.Fail("json.decimal.format", "must be BASE64, since Snowflake rounds some numbers as it loads them")
	}
	class := given["key.converter"]
	if strings.Contains(class, "String") || strings.Contains(class, "Byte") || strings.Contains(class, "Binary") {
		v.Fail("key.converter", "must read each key as a struct").WithFix("choose JsonConverter or AvroConverter, as the topics have it")
	}
	if files.Delimiter != "/" {
		v.Fail("directory.delim", "must be a slash, so that each topic has a folder for its pipe")
	}
	if strings.Contains(sink.root.String(), "${") {
		v.Fail("s3.bucket.name", "and topics.dir must be written out here, and not left to a provider")
	}
	if !transform.NewForSink(v.Section).IsOnly(tailrace.ToAppend.Name) {
		v.Fail("transforms", "must be ToAppend alone, which gives each change its offset").
			WithFix("set transforms=append and transforms.append.type=ToAppend, with a new topics.dir")
	}
	if err := report.Err(); err != nil {
		return Sink{}, fmt.Errorf("%s: %w", path, err)
	}
	return sink, nil
}
