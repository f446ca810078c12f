package kafka

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestTableOfAnUnknownConnectorIsNotWritten(t *testing.T) {
	s := openSink(t, "", "")
	table := &envelope.Table{
		ID: "1", Connector: "oracle", Schema: "s", Name: "t",
		Columns: []envelope.Column{{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int32}}},
	}
	err := s.Write(t.Context(), &envelope.Change{Table: table, Op: envelope.Create, After: envelope.Row{{}}})
	if err == nil || !strings.Contains(err.Error(), `connector "oracle"`) {
		t.Errorf("Write returns %v", err)
	}
	if topics, err := kadm.NewClient(s.client).ListTopics(t.Context()); err != nil || topics.Has("p.s.t") {
		t.Errorf("the topics are %v, %v", topics.Names(), err)
	}
}
