package topics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

var inBothTargets = []rig.Setup{setups.Direct, setups.IcebergFolder}

// mustSay fails the test unless a run has ended with an exit code, and has said each of the phrases.
func mustSay(t *testing.T, result rig.Result, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if result.Code != code || !strings.Contains(result.Stderr, phrase) {
			t.Errorf("want exit code %d and %q, got %d and:\n%s", code, phrase, result.Code, result.Stderr)
		}
	}
}

// beside returns another topic of a mirror, which becomes the table dbo.NAME.
func beside(t *testing.T, m *rig.Mirror, name string) *rig.Topic {
	return rig.NewTopic(t, setups.ThroughKafka.Broker(t), m.Source.Name+".shop.dbo."+name, 1)
}

// deleteTopic deletes a topic, and waits until the brokers no longer show it.
func deleteTopic(t *testing.T, topic *rig.Topic) {
	t.Helper()
	if _, err := kadm.NewClient(topic.Client).DeleteTopic(t.Context(), topic.Name); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, func() error {
		if left := rig.Topics(t, setups.ThroughKafka.Broker(t), topic.Name); len(left) > 0 {
			return fmt.Errorf("the brokers still show %s", left)
		}
		return nil
	})
}

func TestAnUnreadableTopicIsQuarantinedAndLosesNothing(t *testing.T) {
	setups.On(t, inBothTargets, func(t *testing.T, setup rig.Setup) {
		h, m := newHandmade(t, setup, 1)
		healthy := beside(t, m, "u")
		h.Write(0, h.change("c", 1, `"v":"before"`), `{"id":2} {"op"`, h.change("c", 3, `"v":"after"`))
		for id := range 2 {
			healthy.Write(0, h.change("c", id, `"v":""`))
			m.Once().MustFail(t, "table dbo.t is quarantined", "offset 1", "dead_letter_topic")
			m.MustHold("SELECT count(*) FROM dbo.u", fmt.Sprint(id+1))
			m.MustHold("SELECT v FROM dbo.t", "before")
		}
		m.AwaitDescribed("quarantined", "dead_letter_topic")

		m.SourceURL += "&dead_letter_topic=" + rig.UniqueName()
		m.Once().MustSucceed(t)
		m.MustHold("SELECT v FROM dbo.t ORDER BY id", "before", "after")
	})
}

func TestAKeylessTopicIsQuarantinedUntilItHasKeys(t *testing.T) {
	setups.On(t, inBothTargets, func(t *testing.T, setup rig.Setup) {
		h, m := newHandmade(t, setup, 1)
		keyless := beside(t, m, "log")
		keyless.Write(0, strings.Replace(h.change("c", 1, `"v":"lost"`), `{"id":1}`, rig.Null, 1))
		h.Write(0, h.change("c", 1, `"v":"one"`))
		m.Once().MustFail(t, keyless.Name+" is quarantined", "has no key", "message.key.columns")

		process := m.Start()
		h.Write(0, h.change("c", 2, `"v":"two"`))
		m.AwaitRows("SELECT v FROM dbo.t ORDER BY id", "one", "two")
		process.Stop()

		deleteTopic(t, keyless)
		beside(t, m, "log").Write(0, h.change("r", 1, `"v":"keyed"`))
		m.Once().MustSucceed(t)
		m.MustHold("SELECT v FROM dbo.log", "keyed")
	})
}

func TestResyncReplacesAQuarantinedTableOnlyWithAWholeTopic(t *testing.T) {
	setups.On(t, inBothTargets, func(t *testing.T, setup rig.Setup) {
		h, m := newHandmade(t, setup, 1)
		healthy := beside(t, m, "u")
		h.Write(0, h.change("c", 1, `"v":"one"`), h.change("c", 2, `"v":"two"`))
		healthy.Write(0, h.change("c", 1, `"v":""`))
		m.Once().MustSucceed(t)
		m.Do("resync", "--table", "dbo.t").MustFail(t, "only a quarantined table")

		deleteTopic(t, h.Topic)
		beside(t, m, "t").Write(0, h.change("r", 2, `"v":"partial"`), `{"id":3} {"op"`)
		m.Once().MustFail(t, "was deleted, and created again", "resync")
		m.Must("resync --table dbo.t")
		healthy.Write(0, h.change("c", 2, `"v":""`))
		m.Once().MustFail(t, "table dbo.t is quarantined", "offset 1")
		m.MustHold("SELECT v FROM dbo.t ORDER BY id", "one", "two")
		m.MustHold("SELECT count(*) FROM dbo.u", "2")

		deleteTopic(t, h.Topic)
		beside(t, m, "t").Write(0, h.change("r", 2, `"v":"whole"`))
		m.Once().MustSucceed(t)
		m.MustHold("SELECT id, v FROM dbo.t", "2 whole")
	})
}

func TestARegistryThatIsDownQuarantinesNothing(t *testing.T) {
	t.Parallel()
	const schema = `{"schema":"{\"type\":\"record\",\"name\":\"k\",\"fields\":[{\"name\":\"id\",\"type\":\"int\"}]}"}`
	var isUp atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isUp.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, schema)
	}))
	t.Cleanup(registry.Close)
	h, m := newHandmade(t, setups.Direct, 1)
	m.SourceURL += "&schema_registry=" + registry.URL
	h.Write(0, h.change("c", 1, `"v":"json"`))
	process := m.Start()
	m.AwaitRows("SELECT v FROM dbo.t", "json")

	h.Write(0, strings.Replace(h.change("c", 2, `"v":"avro"`), `{"id":2}`, "\x00\x00\x00\x00\x01\x04", 1))
	process.AwaitOutput("registry is unavailable")
	isUp.Store(true)
	m.AwaitRows("SELECT v FROM dbo.t ORDER BY id", "json", "avro")
	if output := process.AwaitOutput("registry is unavailable"); strings.Contains(output, "quarantine") {
		t.Error(output)
	}
}

func TestAMirrorOfTopicsTakesShapingOptions(t *testing.T) {
	t.Parallel()
	h, m := newHandmade(t, setups.Direct, 1)
	h.Write(0, h.change("c", 1, `"v":"10"`), h.change("c", 2, `"v":"9"`), h.change("c", 3, `"v":"ten"`))
	key := fixture.WriteFile(t, "key", "0123456789abcdef0123")
	mustSay(t, m.Once("--hash-columns", "dbo.t.v", "--hash-key-file", key), 2, "takes all their tables and columns")
	m.Once().MustSucceed(t)

	m.Flags = append(m.Flags, "--column-types", "dbo.t.v=bigint")
	m.Once().MustFail(t, "table dbo.t is quarantined", "offset 2")
	m.MustHold("SELECT v FROM dbo.t ORDER BY id", "10", "9", "ten")
	m.Once("--row-filter", "dbo.t: id < 3").MustSucceed(t)
	m.MustHold("SELECT max(v), count(*) FROM dbo.t", "10 2")
}

func TestALargerScaleWidensADecimal(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[1:2], setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE prices (id int PRIMARY KEY, amount numeric(10,2), free numeric);
			INSERT INTO prices VALUES (1, 12345678.25, 999), (2, -0.5, 1500)`)
		connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, fixture.InOrder...).Tailrace().Start()
		connector.CatchUp()
		m := fixture.MirrorOfTopics(t, setup, source, connector.Broker)
		m.Sync()

		source.Exec("ALTER TABLE prices ALTER amount TYPE numeric(14,5)", "INSERT INTO prices VALUES (3, 0.00001, 0.125)")
		connector.CatchUp()
		if m.InLake() {
			m.Once().MustFail(t, "needs 5 digits after the point", "resync --table public.prices")
			m.Must("resync --table public.prices")
		}
		m.Once().MustSucceed(t)
		m.MustHold("SELECT amount::VARCHAR FROM public.prices ORDER BY id", "12345678.25000", "-0.50000", "0.00001")
		if m.InLake() {
			m.Once("--recopy").MustSucceed(t)
			return
		}
		m.MustHold("SELECT max(free)::VARCHAR, min(free)::VARCHAR FROM public.prices", "1500.000 0.125")
	})
}

func TestADecimalIsNotWidenedPastItsEarlierValues(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE TABLE prices (id int PRIMARY KEY, amount numeric(36,0)); INSERT INTO prices VALUES (1, 1e35)")
	connector := rig.NewCapture(t, source, setups.ThroughKafka.Broker(t), source.Name, fixture.InOrder...).Tailrace().Start()
	connector.CatchUp()
	source.Exec("DELETE FROM prices")
	connector.CatchUp()
	source.Exec("ALTER TABLE prices ALTER amount TYPE numeric(10,5)", "INSERT INTO prices VALUES (2, 0.00001)")
	connector.CatchUp()
	m := fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker)
	m.Once().MustFail(t, "leaves too few for its earlier values", "&types=")

	m.SourceURL += "&types=" + fixture.WriteFile(t, "types.csv", "public.prices,amount,text")
	m.Must("resync --table prices")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT amount FROM public.prices", "0.00001")
}
