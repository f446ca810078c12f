package topics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestANewMirrorQuarantinesATopicThatHasLostRecords(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"delete", "compact,delete", "compact"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			h, m := newHandmade(t, setups.Direct, 1)
			h.Write(0, h.change("c", 1, `"v":"old"`), h.change("u", 1, `"v":"new"`))
			h.Expire(0, 1)
			altered, err := kadm.NewClient(h.Client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: &policy}}, h.Name)
			if err != nil || altered[0].Err != nil {
				t.Fatal(altered, err)
			}
			if policy != "compact" {
				m.Once().MustFail(t, "topic "+h.Name+" has lost its first records", "snapshot", "&recopy=")
				m.Once("--source", m.SourceURL+"&recopy=.*").MustSucceed(t)
			}
			m.Once().MustSucceed(t)
			m.MustHold("SELECT v FROM dbo.t", "new")
			// Today's policy does not say how the records were lost.
			m.Once("--source", m.SourceURL, "--recopy").MustFail(t, "reading it again would drop the rows")
		})
	}
}

func TestATopicOfTransactionsMayHaveLostRecords(t *testing.T) {
	t.Parallel()
	const begin = `{"id":"1"} {"status":"BEGIN","id":"1","event_count":null,"data_collections":null}`
	h, m := newHandmade(t, setups.Direct, 1)
	transactions := rig.NewTopic(t, setups.ThroughKafka.Broker(t), m.Source.Name+".transaction", 1)
	transactions.Write(0, begin, begin)
	transactions.Expire(0, 1)
	h.Write(0, h.change("c", 1, `"v":"one"`))
	m.Once().MustSucceed(t)
	m.Once("--recopy").MustSucceed(t)
	m.MustHold("SELECT v FROM dbo.t", "one")
}

func TestADroppedColumnsDefaultReachesNoNewRow(t *testing.T) {
	t.Parallel()
	h, m := newHandmade(t, setups.Direct, 1)
	narrow := h.fields
	create := func(id int, members string) string { // A row's id is also the time of its change.
		return strings.NewReplacer(
			`{"type":"map","keys":{"type":"string"},"values":{"type":"string"},"field":"source"}`,
			`{"type":"struct","fields":[{"type":"string","field":"schema"},{"type":"string","field":"table"},{"type":"int64","field":"ts_ms"}],"field":"source"}`,
			`"connector":"sqlserver","db":"shop"`, fmt.Sprintf(`"ts_ms":%d`, id),
		).Replace(h.change("c", id, members))
	}
	older := create(1, `"v":""`)
	h.fields += `,{"type":"int16","default":7,"field":"n"}`
	h.Write(0, older, create(2, `"v":"","n":2`))
	m.Once().MustSucceed(t)
	h.fields = narrow
	h.Write(0, create(3, `"v":""`), older) // The second is a replay.
	m.Once().MustSucceed(t)
	m.MustHold("SELECT id, n FROM dbo.t ORDER BY id", "1 7", "2 2", "3 <NULL>")
}
