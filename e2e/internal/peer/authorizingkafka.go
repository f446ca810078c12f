package peer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// authorizerProperties follow brokerProperties. Only the plaintext listeners have the anonymous user.
const authorizerProperties = `
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%s
listener.name.sasl_ssl.sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
transaction.state.log.num.partitions=1
`

// A broker learns of a new user or ACL from the controller, a moment after it has answered the request.
const (
	propagationPoll    = 10 * time.Millisecond
	propagationTimeout = time.Minute
)

// AuthorizingKafka is a broker that allows a user only what its ACLs say. Its Address is a plaintext listener on which
// anything is allowed, for a test's own use.
type AuthorizingKafka struct {
	*Server
	// Secure is the address of the listener for SASL_SSL and SCRAM-SHA-512.
	Secure     string
	truststore string
}

// StartAuthorizingKafka starts Apache Kafka with the StandardAuthorizer. The keystore is a PEM file with the key and the
// chain of 127.0.0.1, and the truststore is the file by which clients trust it.
func StartAuthorizingKafka(ctx context.Context, keystore, truststore string) (*AuthorizingKafka, error) {
	port, err := child.FreePort(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "authorizing-kafka")
	if err != nil {
		return nil, err
	}
	k := &AuthorizingKafka{Server: s, Secure: fmt.Sprintf("127.0.0.1:%d", port), truststore: truststore}
	return k, s.startKafka(ctx, kafkaExtras{
		listeners: ",SASL_SSL://" + k.Secure, ports: []int{port}, properties: fmt.Sprintf(authorizerProperties, keystore),
		java: []string{"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"},
	})
}

// Principal is a user of an AuthorizingKafka.
type Principal struct {
	Name, Password string
	broker         *AuthorizingKafka
}

// AddUser adds a user that has no ACLs.
func (k *AuthorizingKafka) AddUser(ctx context.Context, name string) (*Principal, error) {
	p := &Principal{Name: name, Password: "hunter2-" + rand.Text(), broker: k}
	return p, k.administer(ctx, func(ctx context.Context, client *kgo.Client) error {
		admin := kadm.NewClient(client)
		altered, err := admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: name, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: p.Password}})
		if err := errors.Join(err, altered.Error()); err != nil {
			return err
		}
		return retry.Poll(ctx, propagationPoll, func() (bool, error) {
			described, err := admin.DescribeUserSCRAMs(ctx, name)
			return len(described[name].CredInfos) > 0, err
		})
	})
}

// Properties returns the user's settings for a Java client, each key=value. bootstrap.servers is not among them.
func (p *Principal) Properties() []string {
	return []string{
		"security.protocol=SASL_SSL", "ssl.truststore.type=PEM", "ssl.truststore.location=" + p.broker.truststore, "sasl.mechanism=SCRAM-SHA-512",
		fmt.Sprintf("sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", p.Name, p.Password),
	}
}

// Grant gives the user ACLs, and returns once the broker applies them.
func (p *Principal) Grant(ctx context.Context, acls ...ACL) error { return p.set(ctx, acls, true) }

// Revoke takes ACLs from the user, and returns once the broker no longer applies them.
func (p *Principal) Revoke(ctx context.Context, acls ...ACL) error { return p.set(ctx, acls, false) }

func (p *Principal) set(ctx context.Context, acls []ACL, granted bool) error {
	return p.broker.administer(ctx, func(ctx context.Context, client *kgo.Client) error {
		for _, acl := range acls {
			binding, err := p.binding(acl)
			if err != nil {
				return err
			}
			if err := setBinding(ctx, kadm.NewClient(client), binding, granted); err != nil {
				return fmt.Errorf("set the ACL %v: %w", acl, err)
			}
		}
		return nil
	})
}

func (p *Principal) binding(acl ACL) (*kadm.ACLBuilder, error) {
	operation, err := kmsg.ParseACLOperation(acl.Operation)
	binding := kadm.NewACLs().Allow("User:" + p.Name).AllowHosts("*").Operations(operation).ResourcePatternType(kadm.ACLPatternLiteral)
	name, prefixed := strings.CutSuffix(acl.Name, "*")
	if prefixed {
		binding.ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	switch acl.Resource {
	case kmsg.ACLResourceTypeTopic:
		return binding.Topics(name), err
	case kmsg.ACLResourceTypeGroup:
		return binding.Groups(name), err
	case kmsg.ACLResourceTypeTransactionalId:
		return binding.TransactionalIDs(name), err
	default:
		return nil, fmt.Errorf("the ACL %v is on an unknown type of resource", acl)
	}
}

func setBinding(ctx context.Context, admin *kadm.Client, binding *kadm.ACLBuilder, granted bool) (err error) {
	if granted {
		_, err = admin.CreateACLs(ctx, binding)
	} else {
		_, err = admin.DeleteACLs(ctx, binding)
	}
	if err != nil {
		return err
	}
	return retry.Poll(ctx, propagationPoll, func() (bool, error) {
		found, err := admin.DescribeACLs(ctx, binding)
		return err == nil && (len(found[0].Described) > 0) == granted, err
	})
}

func (k *AuthorizingKafka) administer(ctx context.Context, work func(context.Context, *kgo.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, propagationTimeout)
	defer cancel()
	client, err := kafka.Dial(ctx, []string{k.Address})
	if err != nil {
		return err
	}
	defer client.Close()
	return work(ctx, client)
}
