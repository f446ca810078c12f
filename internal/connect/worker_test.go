package connect

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

const (
	plainWorker = `bootstrap.servers=127.0.0.1:1
offset.storage.file.filename=offsets
key.converter=Json
value.converter=Json
`
	plainConnector = `name=orders
connector.class=io.debezium.connector.postgresql.PostgresConnector
database.hostname=127.0.0.1
database.user=u
database.password=hunter2
database.dbname=shop
`
)

// load adds lines to a worker and a connector that lack only a topic.prefix, and returns all that is said of them.
func load(t *testing.T, worker, connector string) (*Worker, string, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"worker": plainWorker + worker, "connector": plainConnector + connector} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var logged bytes.Buffer
	w, err := Load(console.New(&logged, false), nil, filepath.Join(dir, "worker"), filepath.Join(dir, "connector"))
	if err != nil {
		logged.WriteString(err.Error())
	}
	if strings.Contains(logged.String(), "hunter2") {
		t.Errorf("a secret is shown: %s", &logged)
	}
	return w, logged.String(), err
}

func TestWhatWouldChangeTheOutputIsRefusedByName(t *testing.T) {
	for lines, want := range map[string]string{
		"converters=isbn":                                               "converters: is not supported",
		"snapshot.mode=custom":                                          "custom is not supported",
		"topic.naming.strategy=com.acme.Naming":                         "com.acme.Naming",
		"value.converter=com.acme.Converter":                            "com.acme.Converter",
		"post.processors=p\npost.processors.p.type=com.acme":            `post.processors.p.type: "com.acme"`,
		"transforms=f\ntransforms.f.type=io.debezium.transforms.Filter": "transforms.f.type",
		"producer.override.partitioner.class=com.acme.Partitioner":      "producer.override.partitioner.class",
		"connector.class=io.debezium.connector.oracle.OracleConnector":  "OracleConnector",
		"slot.stream.params=add-tables=public.t":                        "add-tables",
		"decimal.handling.mode=exact":                                   "choose from precise, double, string",
		"tombstones.on.delete=no":                                       "write true or false",
		"table.include.list=public.(":                                   "table.include.list",
		"table.whitelist=a\ntable.exclude.list=b":                       "cannot be set along with table.include.list",
		"column.mask.hash.CRC32.with.salt.hunter2=a":                    `"CRC32" is not supported`,
		"column.mask.with.many.chars=a":                                 "a number of characters",
		"message.key.columns=public.t":                                  "SCHEMA.TABLE:COLUMN",
		"topic.creation.default.partitions=3":                           "topic.creation.default.replication.factor: is required",
		"connector.class=":                                              "connector.class: is required",
		"table.include.list=,":                                          "commas and no pattern",
		"database.hostname=127.0.0.1:5432":                              "more than a host",
		"database.hostname=postgres://u:hunter2@127.0.0.1/shop":         "more than a host",
		"database.socketFactory=com.acme.Sockets":                       "database.socketFactory: is not supported",
		"driver.sslfactory=com.acme.TLS":                                "com.acme.TLS",
		"driver.ssl=true":                                               "Set database.sslmode",
		"column.mask.hash.MD5.with.salt.hunter2=${no:provider}":         "with.salt.SALT",
		"slot.name=My-Slot\ndatabase.port=0":                            "2 settings cannot be used",
	} {
		if _, logged, err := load(t, "", "topic.prefix=p\n"+lines); err == nil || !strings.Contains(logged, want) {
			t.Errorf("%s\nwant an error with %q, got: %s", lines, want, logged)
		}
	}
}

// An ignored mask or filter would publish what it was to hide.
func TestTypoInAKeyGetsAHint(t *testing.T) {
	for key, want := range map[string]string{
		"table.include.lsit":                           "did you mean table.include.list?",
		"TABLE_INCLUDE_LIST":                           "did you mean table.include.list?",
		"column.mask.with.8.char":                      "did you mean column.mask.with.*.chars?",
		"column.mask.hsh.MD5.with.salt.hunter2":        "did you mean column.mask.hash.*?",
		"transform.hide.type":                          "did you mean transforms.*?",
		"snapshot.select.statement.overrides.public.t": "the whole table is read",
		"database.url":                                 "",
		"database.history.kafka.topic":                 "",
		"_comment":                                     "",
		"value.converter.schemas.enable":               "since the connector does not set value.converter",
		"heartbeat.action.query":                       "never runs",
	} {
		if _, logged, err := load(t, "", "topic.prefix=p\n"+key+"=false"); err != nil || !strings.Contains(logged, want) || (want == "") != (logged == "") {
			t.Errorf("%s: want %q, got %q", key, want, logged)
		}
	}
}

func TestWorkerThatCannotWorkIsRefused(t *testing.T) {
	const distributed = "group.id=g\nconfig.storage.topic=c\noffset.storage.topic=o\nstatus.storage.topic=s\n"
	for lines, want := range map[string]string{
		"config.storage.topic=c":                   "group.id: is required",
		distributed + "status.storage.topic=o":     "must differ",
		distributed + "offset.storage.topic=":      "offset.storage.topic: is required",
		"exactly.once.source.support=enabled":      "needs a distributed worker",
		"listeners=127.0.0.1:8083":                 "write http://HOST:PORT",
		"listeners=https://127.0.0.1:8083":         "ssl.keystore",
		"rest.advertised.listener=https":           "no listener is",
		"rest.extension.classes=com.acme.Firewall": "com.acme.Firewall",
	} {
		if _, logged, err := load(t, lines, "topic.prefix=p"); err == nil || !strings.Contains(logged, want) {
			t.Errorf("%s\nwant an error with %q, got: %s", lines, want, logged)
		}
	}
}

func TestOffsetsStayOutOfTheWorkersOtherTopics(t *testing.T) {
	const worker = "group.id=g\nconfig.storage.topic=c\noffset.storage.topic=o\nstatus.storage.topic=s"
	for topic, allowed := range map[string]bool{"c": false, "s": false, "o": true, "own": true} {
		if _, logged, err := load(t, worker, "topic.prefix=p\noffsets.storage.topic="+topic); (err == nil) != allowed {
			t.Errorf("%s: %s", topic, logged)
		}
	}
}

func TestWhatTwoConnectorsMayNotShare(t *testing.T) {
	const filtered = "publication.autocreate.mode=filtered\ntable.include.list=public.a\n"
	for second, want := range map[string]string{
		"slot.name=debezium":                    "slot debezium",
		"table.include.list=public.b":           "publication dbz_publication",
		"signal.data.collection=public.signals": "publication dbz_publication",
		"":                                      "",
		"table.include.list=public.b\npublication.name=b": "",
		"table.include.list=public.b\ndatabase.dbname=b":  "",
	} {
		w, _, _ := load(t, "", filtered+"topic.prefix=a")
		path := filepath.Join(t.TempDir(), "second")
		if err := os.WriteFile(path, []byte(plainConnector+filtered+"name=b\ntopic.prefix=b\nslot.name=b\n"+second), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := w.load(path, w.herder.AddAtStart); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: want %q, got %v", second, want, err)
		}
	}
}
