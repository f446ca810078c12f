package peer

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ACL allows one operation on a resource. A Name that ends in * is a prefix.
type ACL struct {
	// Operation is spelt as Kafka's tools spell it, such as DescribeConfigs.
	Operation string
	Resource  kmsg.ACLResourceType
	Name      string
}

func allow(operations string, resource kmsg.ACLResourceType, names ...string) (acls []ACL) {
	for _, name := range names {
		for operation := range strings.FieldsSeq(operations) {
			acls = append(acls, ACL{operation, resource, name})
		}
	}
	return acls
}

// OnTopics allows operations, with spaces between them, on each of the topics.
func OnTopics(operations string, names ...string) []ACL {
	return allow(operations, kmsg.ACLResourceTypeTopic, names...)
}

// OnGroup is like OnTopics, for a group.
func OnGroup(operations, name string) []ACL {
	return allow(operations, kmsg.ACLResourceTypeGroup, name)
}

// The functions below are the lists of docs/guides/kafka-security.md, and have to change together with them.

// WorkerACLs are those of a distributed worker, whose three topics are given.
func WorkerACLs(group string, topics ...string) []ACL {
	return append(OnTopics("Read Write Create", topics...), OnGroup("Read", group)...)
}

// SourceConnectorACLs are those of a source connector that has neither heartbeats nor transforms that route.
func SourceConnectorACLs(prefix string) []ACL { return OnTopics("Write Create", prefix+".*") }

// ExactlyOnceACLs are what exactly-once delivery adds, for a worker and one source connector.
func ExactlyOnceACLs(group, connector string) []ACL {
	return allow("Write", kmsg.ACLResourceTypeTransactionalId, "connect-cluster-"+group, group+"-"+connector+"-0")
}

// MySQLConnectorACLs are what MySQL's connector adds, for its schema changes and its schema history.
func MySQLConnectorACLs(prefix, history string) []ACL {
	return append(OnTopics("Write Create", prefix), OnTopics("Read Write Create", history)...)
}

// SignalACLs are what the kafka channel of signals adds.
func SignalACLs(topic, group string) []ACL {
	return append(OnTopics("Read", topic), OnGroup("Read", group)...)
}

// SinkACLs are those of an S3 sink.
func SinkACLs(connector string, topics ...string) []ACL {
	return append(OnTopics("Read", topics...), OnGroup("Read", "connect-"+connector)...)
}

// DeadLetterACLs are what a dead-letter topic adds, to a sink or to a mirror of topics.
func DeadLetterACLs(topic string) []ACL { return OnTopics("Write Create", topic) }

// MirrorACLs are those of a mirror with --kafka, for every command but drop.
func MirrorACLs(prefix string) []ACL {
	return append(OnTopics("Read Write Create DescribeConfigs", prefix+".*", "__tailrace-overtaken."+prefix),
		OnTopics("Read Write Create", "__tailrace-control."+prefix)...)
}

// MirrorDropACLs are what mirror drop adds.
func MirrorDropACLs(prefix string) []ACL {
	return OnTopics("Delete", prefix+".*", "__tailrace-overtaken."+prefix, "__tailrace-control."+prefix)
}

// ReaderACLs are those of a mirror of Debezium's topics, and of tailrace diff.
func ReaderACLs(prefix string) []ACL { return OnTopics("Read", prefix+".*") }
