package task

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
	"github.com/tailrace-cdc/tailrace/internal/kafka/kafkatest"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// Redpanda creates no topic on first use, unless it is told to.
func TestTopicThatTheBrokersDoNotCreateNeedsARule(t *testing.T) {
	t.Parallel()
	broker, ctx := kafkatest.Start(t), kafkatest.Patience(t)
	prepare := func(config string) error {
		c, report := newConnector("bootstrap.servers="+broker.Address.Seeds[0]+" offset.storage.file.filename="+filepath.Join(t.TempDir(), "offsets"), config)
		if err := errors.Join(report.Err(), c.host.Open(ctx)); err != nil {
			t.Fatal(err)
		}
		defer c.host.Close()
		out, err := c.openOutput(ctx, group.NewLease(), unwatched{})
		if err != nil {
			t.Fatal(err)
		}
		defer out.close()
		_, err = out.prepareTopic(ctx, "p.public.t")
		return err
	}
	if err := prepare("topic.prefix=p"); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), "set topic.creation.default.partitions") {
		t.Errorf("without a rule: %v", err)
	}
	if err := prepare("topic.prefix=p topic.creation.default.partitions=1 topic.creation.default.replication.factor=-1"); err != nil {
		t.Errorf("with a rule: %v", err)
	}
}
