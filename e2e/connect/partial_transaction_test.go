package connect

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// slowCapture reads each row of t again, under a policy that sleeps for as long as the table pace says.
func slowCapture(t *testing.T, broker string) *rig.Capture {
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE pace AS SELECT 0.1 AS seconds;
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY slow ON t USING ((SELECT pg_sleep(seconds) FROM pace) IS NOT NULL);
		CREATE PUBLICATION slow FOR TABLE t`)
	return rig.NewCapture(t, source, broker, rig.UniqueName(), append(fixture.InOrder,
		"publication.name=slow", "publication.autocreate.mode=disabled", "snapshot.mode=no_data", "provide.transaction.metadata=true",
		"database.initial.statements=SET ROLE pg_read_all_data; SET row_security = on",
		"post.processors=again", "post.processors.again.type=io.debezium.processors.reselect.ReselectColumnsPostProcessor")...)
}

func TestTransactionThatIsLeftPartwayIsResumedExactly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		worker []string
		end    func(*rig.Process)
	}{
		"stopped":             {nil, (*rig.Process).Stop},
		"killed exactly once": {[]string{exactlyOnce, "producer.transaction.timeout.ms=6000"}, (*rig.Process).Kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rows = 2000
			cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t), c.worker...)
			capture, worker := slowCapture(t, cluster.Broker), cluster.Start()
			worker.Must(http.MethodPut, "/connectors/"+capture.Config["name"]+"/config", capture.Config)
			capture.AwaitSender("")
			capture.Source.Exec(fmt.Sprintf("COPY t (id) FROM PROGRAM 'seq %d'", rows))
			rig.Eventually(t, func() error {
				if len(capture.Events("t")) == 0 {
					return errors.New("no row has arrived")
				}
				return nil
			})
			c.end(worker.Process)
			if sent := len(capture.Events("t")); sent == rows {
				t.Fatal("the whole transaction was sent")
			}

			capture.Source.Exec("UPDATE pace SET seconds = 0")
			cluster.Start()
			rig.Eventually(t, func() error {
				if marks := capture.Records(".transaction"); len(marks) != 2 || !strings.Contains(string(marks[1].Value), fmt.Sprintf(`"event_count":%d`, rows)) {
					return fmt.Errorf("want one BEGIN, and an END that counts every row; got %d records", len(marks))
				}
				return capture.Converged("t", "id")
			})
			var want []string
			for id := range rows {
				want = append(want, fmt.Sprint("c ", id+1))
			}
			capture.MustHave("t", "id", want...)
		})
	}
}
