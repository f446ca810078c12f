package rig

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Capture is a connector's config, which either product can run.
type Capture struct {
	t      testing.TB
	Source *Source
	Broker string
	Config map[string]string
}

// NewCapture returns a config with a slot and a publication of its own, and
// then the given properties, each key=value. In those, ${prefix} and ${broker} stand for its own.
func NewCapture(t testing.TB, source *Source, broker, prefix string, properties ...string) *Capture {
	u, err := url.Parse(source.URL)
	must(t, err)
	password, _ := u.User.Password()
	name := UniqueName()
	c := &Capture{t: t, Source: source, Broker: broker, Config: map[string]string{
		"name": name, "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
		"database.hostname": u.Hostname(), "database.port": u.Port(), "database.dbname": source.Name,
		"database.user": u.User.Username(), "database.password": password,
		"topic.prefix": prefix, "plugin.name": "pgoutput", "slot.name": name, "publication.name": name,
		"poll.interval.ms": "10", "status.update.interval.ms": "50", "retriable.restart.connector.wait.ms": "100", "slot.retry.delay.ms": "500",
	}}
	if given.Seeds != nil { // Its brokers may not create topics on first use.
		c.Set("topic.creation.default.partitions=3", "topic.creation.default.replication.factor=-1")
	}
	c.Set(properties...)
	return c
}

// Set sets properties. One without an equals sign is removed.
func (c *Capture) Set(properties ...string) {
	replacer := strings.NewReplacer("${prefix}", c.Prefix(), "${broker}", c.Broker)
	for _, property := range properties {
		if key, value, given := strings.Cut(replacer.Replace(property), "="); given {
			c.Config[key] = value
		} else {
			delete(c.Config, key)
		}
	}
}

// Prefix returns the topic.prefix.
func (c *Capture) Prefix() string {
	return cmp.Or(c.Config["topic.prefix"], c.Config["database.server.name"])
}

// Records returns those of the topics whose names have the prefix, and then the suffix, in them.
func (c *Capture) Records(suffix string) []*kgo.Record {
	c.t.Helper()
	return ReadTopics(c.t, c.Broker, Topics(c.t, c.Broker, c.Prefix()+suffix)...)
}

// SendSignal sends a signal through Kafka.
func (c *Capture) SendSignal(value string) {
	c.t.Helper()
	client := KafkaClient(c.t, c.Broker, kgo.AllowAutoTopicCreation(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(100))
	must(c.t, client.ProduceSync(c.t.Context(), &kgo.Record{Topic: c.Prefix() + "-signal", Key: []byte(c.Prefix()), Value: []byte(value)}).FirstErr())
}

// AwaitSender waits for the slot to be streamed by a process other than a former one, and returns its id.
func (c *Capture) AwaitSender(former string) (pid string) {
	c.t.Helper()
	Eventually(c.t, func() error {
		if pid = c.sender(); pid == Null || pid == former {
			return errors.New("the slot has no new reader")
		}
		return nil
	})
	return pid
}

func (c *Capture) sender() string {
	c.t.Helper()
	return c.Source.Value(`SELECT max(pid) FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
		WHERE state = 'streaming' AND slot_name = '` + c.Config["slot.name"] + "'")
}

// catchUp waits for one of the slot's positions to reach the server's now.
func (c *Capture) catchUp(position string, checkAlive func()) {
	c.t.Helper()
	if c.Source.mysql != nil {
		c.awaitMark(checkAlive)
		return
	}
	c.Source.Exec("SELECT pg_current_xact_id()") // so that a record follows all that matter
	now := c.Source.Value("SELECT pg_current_wal_flush_lsn()")
	Eventually(c.t, func() error {
		checkAlive()
		if c.Source.Value("SELECT count(*) FROM pg_replication_slots LEFT JOIN pg_stat_replication ON pid = active_pid "+
			"WHERE slot_name = '"+c.Config["slot.name"]+"' AND "+position+" >= '"+now+"'") == "0" {
			return errors.New("the connector has not caught up")
		}
		return nil
	})
}

// Tailrace is `tailrace connect` with one connector.
type Tailrace struct {
	*Capture
	*Process
	// Worker holds the worker's properties.
	Worker map[string]string
	dir    string
}

// Tailrace prepares a standalone worker. It does not start it.
func (c *Capture) Tailrace() *Tailrace {
	const json = "org.apache.kafka.connect.json.JsonConverter"
	dir := c.t.TempDir()
	return &Tailrace{Capture: c, dir: dir, Worker: map[string]string{
		"bootstrap.servers": c.Broker, "key.converter": json, "value.converter": json, "listeners": "http://127.0.0.1:0",
		"offset.storage.file.filename": filepath.Join(dir, "offsets"), "offset.flush.interval.ms": "50",
	}}
}

// Files writes the worker's properties and the connector's config.
func (r *Tailrace) Files() (workerPath, connectorPath string) {
	t := r.Capture.t
	t.Helper()
	var worker strings.Builder
	for key, value := range r.Worker {
		worker.WriteString(key + "=" + value + "\n")
	}
	config := maps.Clone(r.Config)
	delete(config, "name")
	connector, err := json.Marshal(map[string]any{"name": r.Config["name"], "config": config})
	workerPath, connectorPath = filepath.Join(r.dir, "worker.properties"), filepath.Join(r.dir, "connector.json")
	must(t, errors.Join(err, os.WriteFile(workerPath, []byte(worker.String()), 0o600), os.WriteFile(connectorPath, connector, 0o600)))
	return workerPath, connectorPath
}

// Launch starts the process, and waits for nothing.
func (r *Tailrace) Launch() *Process {
	r.Capture.t.Helper()
	workerPath, connectorPath := r.Files()
	r.Process = Start(r.Capture.t, "connect", workerPath, connectorPath)
	return r.Process
}

// Start returns once the connector streams.
func (r *Tailrace) Start() *Tailrace {
	r.Capture.t.Helper()
	r.Launch().AwaitOutput("msg=streaming")
	return r
}

// CatchUp returns once all the changes that are committed are in Kafka.
func (r *Tailrace) CatchUp() {
	r.Capture.t.Helper()
	r.catchUp("confirmed_flush_lsn", func() {
		if r.Ended() {
			r.Capture.t.Fatal("tailrace has ended")
		}
	})
}
