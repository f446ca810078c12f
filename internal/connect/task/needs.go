package task

import (
	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// Needs returns what the brokers have to allow the worker itself.
func (h *Host) Needs() kafka.Needs {
	needs := kafka.Needs{Client: "the worker", Cluster: h.Cluster}
	topics, _ := h.Storage()
	for _, topic := range topics {
		needs.Topics = append(needs.Topics, topic.Topic())
	}
	if h.group != "" {
		needs.ACLs = append(needs.ACLs, kafka.Read.OnGroup(h.group))
	}
	if id := h.TransactionalID(); id != "" {
		needs.ACLs = append(needs.ACLs, kafka.Write.OnTransactionalID(id))
	}
	return needs
}

// TransactionalID returns the id under which a cluster's leader writes the config topic, or "" if it uses none.
func (h *Host) TransactionalID() string {
	if h.group == "" || h.config.Text("exactly.once.source.support") == "disabled" {
		return ""
	}
	return "connect-cluster-" + h.group
}

// SourceNeeds returns what the brokers have to allow a source's producer, if the source sends records to these topics.
// complete is false if it leaves the topics out, because the transforms choose them by the records.
func (parts *Components) SourceNeeds(topics []string) (needs kafka.Needs, complete bool, err error) {
	c := parts.Connector.(*sourceConnector)
	needs = kafka.Needs{Client: "the producer", Cluster: c.producer.cluster, AutoCreationFix: creationFix}
	if c.topicRules != nil {
		needs.Admin, needs.AutoCreationFix = c.admin, ""
	}
	own, hasOwn := c.ownOffsetTopic()
	if hasOwn {
		needs.ACLs = append(needs.ACLs, own.Topic().ACL())
	}
	if c.host.exactlyOnce {
		needs.ACLs = append(needs.ACLs, c.transactionACL(), kafka.Write.OnTopic(own.Name))
	}
	for _, name := range topics {
		routed, known, err := c.chain.Route(name)
		if !known {
			return needs, false, err
		}
		topic, _, err := topicFor(c.topicRules, routed)
		if err != nil {
			return needs, false, err
		}
		needs.Topics = append(needs.Topics, topic)
	}
	return needs, true, nil
}

// SinkNeeds returns what the brokers have to allow the clients of a sink, if it reads these topics.
func (parts *Components) SinkNeeds(topics []string) []kafka.Needs {
	c := parts.Connector.(*sinkConnector)
	consumer := kafka.Needs{Client: "the consumer", Cluster: c.consumer.cluster, ACLs: []kafka.ACL{c.consumer.groupACL()}}
	for _, name := range topics {
		consumer.ACLs = append(consumer.ACLs, kafka.Read.OnTopic(name))
	}
	if c.deadLetters.Topic == "" {
		return []kafka.Needs{consumer}
	}
	return []kafka.Needs{consumer, c.deadLetters.Needs()}
}
