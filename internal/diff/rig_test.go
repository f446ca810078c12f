package diff

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// The lines of testdata/debezium.records, which Debezium 3.7.1 wrote.
const (
	read1 = iota
	read3
	read2
	readBagA
	readBagB
	update1
	delete3
	tombstone3
	create30
	delete2
	tombstone2
	create4
	create5
	updateBag
	deleteBag
	tombstoneBag
)

var epoch = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

// A log is what one connector writes, in order.
type log []*kgo.Record

// recorded returns Debezium's records with their blanks filled in. Line n is committed
// n seconds after the epoch at LSN 1000+n; all that may differ depends on the prefix.
func recorded(t *testing.T, prefix string) (l log) {
	t.Helper()
	text, err := os.ReadFile("testdata/debezium.records")
	must(t, err)
	own := int64(len(prefix))
	for n, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		at, lsn, mark := epoch.Add(time.Duration(n)*time.Second), int64(1000+n), ""
		if n < update1 {
			at, lsn, mark = epoch.Add(time.Duration(own)*time.Millisecond), 900+own, snapshotMarks[(n+int(own))%len(snapshotMarks)]
		}
		written := at.Add(time.Duration(own) * time.Millisecond)
		for _, value := range []any{
			prefix, at.UnixMilli(), mark, "shop", fmt.Sprintf(`[\"%d\",\"%d\"]`, own, lsn), at.UnixMicro(), at.UnixNano(), lsn - 500, lsn,
			written.UnixMilli(), written.UnixMicro(), written.UnixNano(),
		} {
			if blank := blanks.FindStringSubmatchIndex(line); blank != nil && value != "" {
				line = line[:blank[2]] + fmt.Sprint(value) + line[blank[3]:]
			}
		}
		fields := strings.Fields(line)
		topic, partition, _ := strings.Cut(fields[0], "/")
		r := &kgo.Record{Topic: prefix + "." + topic, Timestamp: written}
		if number, err := strconv.Atoi(partition); err == nil {
			r.Key, r.Partition = []byte(fields[1]), int32(number)
		} else {
			r.Partition = int32(n+int(own)) % 3
		}
		if fields[2] != "tombstone" {
			r.Value = []byte(fields[2])
		}
		for _, h := range fields[3:] {
			name, quoted, _ := strings.Cut(h, "=")
			value, _ := strconv.Unquote(quoted)
			switch name {
			case prefixHeader:
				value = prefix
			case runHeader:
				value = fmt.Sprint("run-", own)
			}
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		l = append(l, r)
	}
	return l
}

var blanks = regexp.MustCompile(`":"?(_)[",}]`)

func (l log) without(lines ...int) (rest log) {
	for n, r := range l {
		if !slices.Contains(lines, n) {
			rest = append(rest, r)
		}
	}
	return rest
}

// A rig is a cluster, and the two logs to write to it.
type rig struct {
	*testing.T
	Config
	cluster *kfake.Cluster
	client  *kgo.Client
	a, b    log
}

func newRig(t *testing.T, prefixes ...string) *rig {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1"}))
	must(t, err)
	t.Cleanup(cluster.Close)
	r := &rig{T: t, cluster: cluster, Config: Config{Brokers: cluster.ListenAddrs(), Prefixes: [2]string{"dbz", "trial"}, Limit: 100}}
	copy(r.Prefixes[:], prefixes)
	r.client, r.a, r.b = r.dial(), recorded(t, r.Prefixes[0]), recorded(t, r.Prefixes[1])
	return r
}

func (r *rig) dial(opts ...kgo.Opt) *kgo.Client {
	client, err := kafka.Dial(r.Context(), r.Brokers, append(opts, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	must(r.T, err)
	r.Cleanup(client.Close)
	return client
}

// replace changes a record's value, which must have the old text.
func (r *rig) replace(record *kgo.Record, old, with string) {
	r.Helper()
	if !strings.Contains(string(record.Value), old) {
		r.Fatalf("%s lacks %s", record.Value, old)
	}
	record.Value = []byte(strings.Replace(string(record.Value), old, with, 1))
}

// both calls change for each record of the two logs.
func (r *rig) both(change func(prefix string, record *kgo.Record)) {
	for s, l := range []log{r.a, r.b} {
		for _, record := range l {
			change(r.Prefixes[s], record)
		}
	}
}

func (r *rig) produce(client *kgo.Client, records ...*kgo.Record) {
	var copies []*kgo.Record
	for _, record := range records {
		if r.cluster.TopicInfo(record.Topic) == nil {
			must(r.T, r.cluster.CreateTopic(record.Topic, 3, nil))
		}
		copies = append(copies, new(*record))
	}
	if err := client.ProduceSync(r.Context(), copies...).FirstErr(); err != nil {
		r.Error(err)
	}
}

// flush writes the logs, and empties them.
func (r *rig) flush() {
	r.produce(r.client, append(r.a, r.b...)...)
	r.a, r.b = nil, nil
}

var spaces = regexp.MustCompile(` +`)

// run returns the output and the error as one text, with single spaces.
func (r *rig) run(phrases ...string) (string, error) {
	r.Helper()
	r.flush()
	var out strings.Builder
	err := Run(r.Context(), r.Config, &out)
	text := spaces.ReplaceAllString(fmt.Sprintln(out.String(), err), " ")
	for _, phrase := range phrases {
		if absent, negated := strings.CutPrefix(phrase, "!"); strings.Contains(text, absent) == negated {
			r.Errorf("want %q in:\n%s", phrase, text)
		}
	}
	return text, err
}

// equal, differs and fails check the result, and phrases of the output. One that starts with ! must be absent.
func (r *rig) equal(pairs int, phrases ...string) {
	r.Helper()
	if _, err := r.run(append(phrases, "Compared "+humanize.Counted(pairs, "pair")+" of records, and all are equal.")...); err != nil {
		r.Errorf("got %v", err)
	}
}

func (r *rig) differs(count int, phrases ...string) {
	r.Helper()
	if _, err := r.run(append(phrases, "and found "+humanize.Counted(count, "difference")+".")...); !errors.Is(err, ErrDifferent) {
		r.Errorf("got %v, want ErrDifferent", err)
	}
}

func (r *rig) fails(phrases ...string) {
	r.Helper()
	if _, err := r.run(append(phrases, "!equal")...); err == nil || errors.Is(err, ErrDifferent) {
		r.Errorf("got %v, want a failure", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type cases map[string]func(*rig)

func (c cases) run(t *testing.T) {
	for name, test := range c {
		t.Run(name, func(t *testing.T) { test(newRig(t)) })
	}
}
