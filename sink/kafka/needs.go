package kafka

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
)

// Needs returns what the brokers have to allow a mirror of these tables, which both writes and reads its topics.
func Needs(cluster kafka.Cluster, prefix string, tables []*envelope.Table) kafka.Needs {
	needs := kafka.Needs{Client: "the mirror", Cluster: cluster, Topics: []kafka.Topic{control.Definition(prefix)}}
	names := []string{control.SupersededKeysTopic(prefix)}
	for _, t := range tables {
		names = append(names, control.DataTopic(prefix, t))
	}
	for _, name := range names {
		needs.Topics, needs.ACLs = append(needs.Topics, kafka.Topic{Name: name}), append(needs.ACLs, kafka.DescribeConfigs.OnTopic(name))
	}
	return needs
}
