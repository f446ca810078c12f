//go:build interop

package hardened

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/big"
	"slices"
	"syscall"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

const load = `INSERT INTO orders VALUES (1000 + %[1]d, 0.07 * %[1]d, now(), 'new'); UPDATE orders SET price = price + 0.01 WHERE id = 2 + %[1]d %% 199;
	DELETE FROM orders WHERE id = 990 + %[1]d AND id %% 3 = 0; UPDATE people SET ssn = 'hunter2-%[1]d', name = 'Ada %[1]d'`

func TestWholePipeline(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	findings := c.check()
	if check.Count(findings, check.Problem) > 0 {
		t.Fatalf("the set-up has problems: %v", findings)
	}

	stopLoad := fixture.KeepWriting(t, c.source, load)
	mirror := c.start(nil, "mirror", "run")
	c.awaitProgress(mirror)

	issued := c.s3.Issued.Load()
	await(t, mirror, "the credentials are not renewed", func() bool { return c.s3.Issued.Load() >= issued+2 })
	c.awaitProgress(mirror)

	// The credentials now expire early, while STS is away.
	c.s3.STSDown.Store(true)
	c.s3.ExpireAll()
	await(t, mirror, "the expiry is not noticed", func() bool { return c.s3.Refused.Load() > 0 && c.s3.Unanswered.Load() > 0 })
	c.s3.STSDown.Store(false)
	c.awaitProgress(mirror)

	mirror.Signal(syscall.SIGKILL)
	mustKeepSecrets(t, mirror.Wait())
	c.source.Exec("ALTER TABLE orders ADD discount numeric(4,3); UPDATE orders SET discount = 0.125 WHERE id = 2")
	mirror = c.start(nil, "mirror", "run")
	c.awaitProgress(mirror)
	stopLoad()
	c.awaitEqual()
	c.run(nil, "verify").MustSucceed(t)
	c.run(nil, "mirror", "describe").MustSucceed(t)
	mirror.Stop()
	mustKeepSecrets(t, mirror.Wait())
	c.mustHaveReadableTopics()

	c.kafka.Grant(peer.MirrorDropACLs(c.source.Name)...)
	c.run(nil, "mirror", "drop", "--delete-data").MustSucceed(t)
	if slots, topics := c.source.Slots(), rig.Topics(t, rig.AuthorizingKafka(t).Address, c.source.Name); len(slots)+len(topics) > 0 {
		t.Errorf("the drop has left %q and %q", slots, topics)
	}
}

// A mirror on a worker is given no client settings, and signs in to the brokers and the registry as the worker does.
func TestMirrorInheritsFromItsWorker(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	cluster := rig.NewCluster(t, c.kafka.Broker, c.kafka.Properties...)
	c.kafka.Grant(peer.WorkerACLs(cluster.Group, cluster.Configs, cluster.Offsets, cluster.Statuses)...)
	cluster.Environment = c.environment
	settings := []string{"value.converter=io.confluent.connect.avro.AvroConverter", "tailrace.files.dir=" + store(t, "")}
	for _, property := range c.registry.Properties() {
		settings = append(settings, "value.converter."+property)
	}
	worker := cluster.Start(settings...)

	c.run([]string{"TAILRACE_KAFKA_CONFIG="}, "mirror", "create", c.source.Name, "--worker", "http://"+worker.Address).MustSucceed(t)
	c.awaitEqual()
	c.source.Exec("UPDATE orders SET note = 'paid' WHERE id = 2; DELETE FROM orders WHERE id = 3")
	c.awaitEqual()
	c.mustHaveReadableTopics()
	worker.Stop()
	mustKeepSecrets(t, worker.Wait())
}

// await waits for a condition, for which a process has to keep running.
func await(t *testing.T, p *rig.Process, failure string, holds func() bool) {
	t.Helper()
	rig.Eventually(t, func() error {
		if p.Ended() {
			t.Fatal("the mirror has ended")
		}
		if !holds() {
			return errors.New(failure)
		}
		return nil
	})
}

// awaitProgress commits a row, and waits for it to reach the target.
func (c *company) awaitProgress(mirror *rig.Process) {
	c.t.Helper()
	id := c.source.Value("INSERT INTO orders SELECT least(min(id), 0) - 1 FROM orders RETURNING id")
	await(c.t, mirror, "a row does not arrive", func() bool {
		rows, _ := c.judge.Query("SELECT id FROM public.orders WHERE id = " + id) // The table may not exist yet.
		return len(rows) == 1
	})
}

// awaitEqual waits for the target to equal the source, without the excluded column.
func (c *company) awaitEqual() {
	c.t.Helper()
	rig.Eventually(c.t, func() error { return c.judge.Compare("public.orders") })
	c.judge.AwaitRows("SELECT * FROM public.people", c.source.Value("SELECT id || ' ' || name FROM people"))
}

// mustHaveReadableTopics reads the topics as another consumer would. It must find a price, and no excluded value.
func (c *company) mustHaveReadableTopics() {
	t, broker := c.t, rig.AuthorizingKafka(c.t).Address
	t.Helper()
	registry, err := sr.NewClient(sr.URLs(rig.Registry(t)))
	must(t, err)
	codecs := map[int]*goavro.Codec{}
	var prices []string
	for _, r := range rig.ReadTopics(t, broker, rig.Topics(t, broker, c.source.Name)...) {
		everything := slices.Concat(r.Key, r.Value)
		for _, header := range r.Headers {
			everything = append(everything, header.Value...)
		}
		if bytes.Contains(everything, []byte("hunter2")) {
			t.Fatalf("topic %s has an excluded value", r.Topic)
		}
		if r.Topic != c.source.Name+".public.orders" || r.Value == nil {
			continue
		}
		id := int(binary.BigEndian.Uint32(r.Value[1:]))
		if codecs[id] == nil {
			schema, err := registry.SchemaByID(t.Context(), id)
			must(t, err)
			codecs[id], err = goavro.NewCodec(schema.Schema)
			must(t, err)
		}
		value, _, err := codecs[id].NativeFromBinary(r.Value[5:])
		must(t, err)
		if row, _ := inUnion(value.(map[string]any)["after"]).(map[string]any); row["id"] == int32(1) {
			prices = append(prices, inUnion(row["price"]).(*big.Rat).FloatString(2))
		}
	}
	if want := c.source.Value("SELECT price FROM orders WHERE id = 1"); !slices.Equal(slices.Compact(prices), []string{want}) {
		t.Errorf("a consumer reads the price %q, and the source has %s", prices, want)
	}
}

// inUnion returns the value of one of goavro's unions, or nil.
func inUnion(union any) any {
	members, _ := union.(map[string]any)
	for _, value := range members {
		return value
	}
	return nil
}
