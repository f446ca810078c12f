package kafka

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Operations is a set of the operations that an ACL can allow, with the bits that the protocol gives them.
type Operations int32

// These are the operations that Tailrace uses. Read, Write and Delete each imply Describe, so no error asks for that.
const (
	Read            Operations = 1 << kmsg.ACLOperationRead
	Write           Operations = 1 << kmsg.ACLOperationWrite
	Create          Operations = 1 << kmsg.ACLOperationCreate
	Delete          Operations = 1 << kmsg.ACLOperationDelete
	DescribeConfigs Operations = 1 << kmsg.ACLOperationDescribeConfigs

	describe Operations = 1 << kmsg.ACLOperationDescribe
)

var operationNames = []struct {
	Operations
	name string
}{{Read, "Read"}, {Write, "Write"}, {Create, "Create"}, {Delete, "Delete"}, {DescribeConfigs, "DescribeConfigs"}}

func (o Operations) String() string {
	var names []string
	for _, known := range operationNames {
		if o&known.Operations != 0 {
			names = append(names, known.name)
		}
	}
	return joinWithAnd(names)
}

func joinWithAnd(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// A resourceType is a kind of thing that ACLs protect.
type resourceType struct {
	name string
	// refusal is the brokers' answer to a client that lacks an ACL on it.
	refusal *kerr.Error
}

var (
	topicResource       = resourceType{"topic", kerr.TopicAuthorizationFailed}
	groupResource       = resourceType{"group", kerr.GroupAuthorizationFailed}
	transactionResource = resourceType{"transactional id", kerr.TransactionalIDAuthorizationFailed}
)

// ACL is a set of operations on one resource, which a client has to be allowed.
type ACL struct {
	operations Operations
	resource   resourceType
	name       string
}

// OnTopic returns the ACL that allows the operations on a topic.
func (o Operations) OnTopic(name string) ACL { return ACL{o, topicResource, name} }

// OnGroup returns the ACL that allows the operations on a group.
func (o Operations) OnGroup(name string) ACL { return ACL{o, groupResource, name} }

// OnTransactionalID returns the ACL that allows the operations on a transactional id.
func (o Operations) OnTransactionalID(name string) ACL { return ACL{o, transactionResource, name} }

func (a ACL) String() string {
	return a.operations.String() + " on " + a.resource.name + " " + a.name
}

// Fix says how to cure the lack of the ACL.
func (a ACL) Fix() string { return "grant this client " + a.String() }

// idempotenceFix covers the other reason for which a cluster refuses a producer its id. Kafka 2.8 and later, and
// Redpanda, give one to any client that may write to some topic.
const idempotenceFix = "; Amazon MSK with IAM also needs kafka-cluster:WriteDataIdempotently on the cluster, " +
	"and Kafka before 2.8 needs IdempotentWrite on the cluster"

// NameRefusal replaces an error's fix with the ACL whose lack caused it. A broker's refusal tells only the type of the
// resource, so the caller lists what its request needs. Any other error is returned as it is.
func NameRefusal(err error, needed ...ACL) error {
	for _, acl := range needed {
		switch {
		case errors.Is(err, acl.resource.refusal):
			return check.Split(err).WithFix("%s", acl.Fix())
		case errors.Is(err, kerr.ClusterAuthorizationFailed) && acl.resource == topicResource && acl.operations&Write != 0:
			return check.Split(err).WithFix("%s", acl.Fix()+idempotenceFix)
		}
	}
	return err
}

// IsRefusal reports whether the brokers have refused a request for lack of an ACL.
func IsRefusal(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.GroupAuthorizationFailed) ||
		errors.Is(err, kerr.TransactionalIDAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed)
}
