package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// Needs lists what the brokers have to allow one client.
type Needs struct {
	// Client names the client in a finding, such as "the producer".
	Client  string
	Cluster Cluster
	ACLs    []ACL
	// Topics are used as their ACL says, and are created if they are missing.
	Topics []Topic
	// Admin, unless it is nil, is the client that creates them.
	Admin *Cluster
	// AutoCreationFix is set if the brokers are left to create them on first use. It says what to do if they will not.
	AutoCreationFix string
}

// CheckACLs names each ACL that some clients lack. None of its requests changes anything. It does nothing if the earlier
// findings have a problem with the brokers, which it would only repeat. For redact, see check.NewNotes.
func CheckACLs(ctx context.Context, redact func(string) string, earlier []check.Finding, clients ...Needs) []check.Finding {
	if slices.ContainsFunc(earlier, func(f check.Finding) bool { return f.Area == brokerArea && f.Level == check.Problem }) {
		return nil
	}
	var checks []check.Check
	for _, needs := range clients {
		checks = append(checks, check.Check{Area: "ACLs", Run: needs.Check})
	}
	return check.Run(ctx, redact, checks...)
}

// Check notes each ACL that the client lacks.
func (needs Needs) Check(ctx context.Context, n check.Notes) error {
	client, err := needs.Cluster.Dial(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", needs.Client, err)
	}
	defer client.Close()
	a := audit{Needs: needs, client: client}
	if err := a.run(ctx, n); err != nil {
		return fmt.Errorf("check the ACLs of %s: %w", needs.Client, err)
	}
	a.report(n)
	return nil
}

// Require fails if the client is known to lack an ACL. If the brokers cannot tell, the work itself has to find out.
func (needs Needs) Require(ctx context.Context) error {
	client, err := needs.Cluster.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	a := audit{Needs: needs, client: client}
	_ = a.run(ctx, check.NewNotes("", nil)) // What the audit has found before a failure still counts.
	if a.lacking == nil {
		return nil
	}
	acls := joinWithAnd(summarize(a.lacking))
	return check.Errorf("%s lacks an ACL", needs.Client).WithFix("grant this client %s", acls)
}

// An audit finds out which of a client's Needs are not met.
type audit struct {
	Needs
	client *kgo.Client
	// lacking are the ACLs that the client is known to lack. Of the unproven, the brokers showed only that the client may
	// describe the resource.
	lacking, unproven []ACL
}

func (a *audit) run(ctx context.Context, n check.Notes) error {
	onTopics := map[string]Operations{}
	for _, topic := range a.Topics {
		onTopics[topic.Name] |= topic.ACL().operations
	}
	var err error
	for _, acl := range a.ACLs {
		switch acl.resource {
		case topicResource:
			onTopics[acl.name] |= acl.operations
		case groupResource:
			err = cmp.Or(err, a.tryGroup(ctx, acl))
		case transactionResource:
			a.tryTransactionalID(ctx, acl)
		}
	}
	if err != nil || len(onTopics) == 0 {
		return err
	}
	missing, err := a.tryTopics(ctx, onTopics)
	toCreate := slices.DeleteFunc(slices.Clone(a.Topics), func(t Topic) bool { return !missing[t.Name] })
	switch {
	case err != nil || len(toCreate) == 0:
		return err
	case a.AutoCreationFix != "" && refusesAutoCreation(ctx, a.client):
		n.In("topics").Add(check.Problem, fmt.Sprintf("topic %s%s does not exist, and the brokers do not create topics on first use",
			toCreate[0].Name, andMore(len(toCreate)-1)), a.AutoCreationFix)
		return nil
	default:
		return a.tryCreating(ctx, toCreate)
	}
}

// tryTopics asks which operations the client is allowed on each topic. It returns the topics that do not exist.
func (a *audit) tryTopics(ctx context.Context, needed map[string]Operations) (missing map[string]bool, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for name := range needed {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, a.client)
	if err != nil {
		return nil, err
	}
	missing = map[string]bool{}
	for _, topic := range response.Topics {
		if topic.Topic == nil {
			continue
		}
		name, allowed := *topic.Topic, Operations(topic.AuthorizedOperations)
		// The brokers do not say whether a refused topic exists. It counts as missing, so that one check names all its ACLs.
		missing[name] = topic.ErrorCode == kerr.UnknownTopicOrPartition.Code ||
			(topic.ErrorCode == kerr.TopicAuthorizationFailed.Code && a.AutoCreationFix == "")
		switch {
		case topic.ErrorCode == kerr.TopicAuthorizationFailed.Code:
			a.lacking = append(a.lacking, needed[name].OnTopic(name))
		case allowed&describe == 0: // The client was allowed to ask, so these brokers do not fill in the operations.
			a.unproven = append(a.unproven, needed[name].OnTopic(name))
		case needed[name]&^allowed != 0:
			a.lacking = append(a.lacking, (needed[name] &^ allowed).OnTopic(name))
		}
	}
	return missing, nil
}

// tryCreating has the brokers validate the creation of topics. A topic's metadata does not show Create if the ACL is on
// the cluster.
func (a *audit) tryCreating(ctx context.Context, topics []Topic) (err error) {
	client := a.client
	if a.Admin != nil {
		if client, err = a.Admin.Dial(ctx); err != nil {
			return err
		}
		defer client.Close()
	}
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	validated, err := kadm.NewClient(client).ValidateCreateTopics(ctx, 1, 1, nil, slices.Compact(slices.Sorted(slices.Values(names)))...)
	for name, result := range validated {
		if IsRefusal(result.Err) {
			a.lacking = append(a.lacking, Create.OnTopic(name))
		}
	}
	return err
}

// tryGroup sends a heartbeat as no member of a group. Any broker checks Read on the group before it rejects that.
// DescribeGroups would report the operations only of a group that exists, and only from its coordinator, the search for
// which makes a new cluster create its offsets topic.
func (a *audit) tryGroup(ctx context.Context, acl ACL) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.Generation, request.MemberID = acl.name, -1, "tailrace-check"
	response, err := askAnyBroker(ctx, a.client, request)
	if err == nil && response.(*kmsg.HeartbeatResponse).ErrorCode == kerr.GroupAuthorizationFailed.Code {
		a.lacking = append(a.lacking, acl)
	}
	return err
}

// tryTransactionalID asks for Describe, which Write implies. Asking for Write itself would fence off a running task.
func (a *audit) tryTransactionalID(ctx context.Context, acl ACL) {
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{acl.name}
	response, err := askAnyBroker(ctx, a.client, request) // Brokers before Kafka 3.0 do not know the request.
	if err == nil && slices.ContainsFunc(response.(*kmsg.DescribeTransactionsResponse).TransactionStates,
		func(s kmsg.DescribeTransactionsResponseTransactionState) bool {
			return s.ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code
		}) {
		a.lacking = append(a.lacking, acl)
	} else {
		a.unproven = append(a.unproven, acl)
	}
}

// askAnyBroker sends a request to the first seed that answers, and not to the broker that the request concerns.
func askAnyBroker(ctx context.Context, client *kgo.Client, request kmsg.Request) (response kmsg.Response, err error) {
	err = errors.New("there is no broker")
	for _, seed := range client.SeedBrokers() {
		if response, err = seed.Request(ctx, request); err == nil {
			break
		}
	}
	return response, err
}

// refusesAutoCreation reports whether the brokers are known not to create topics on first use, as Redpanda by default
// does not. Only a client with DescribeConfigs on the cluster can know.
func refusesAutoCreation(ctx context.Context, client *kgo.Client) bool {
	admin := kadm.NewClient(client)
	metadata, err := admin.BrokerMetadata(ctx)
	if err != nil || len(metadata.Brokers) == 0 {
		return false
	}
	described, _ := admin.DescribeBrokerConfigs(ctx, metadata.Brokers[0].NodeID)
	broker, _ := described.On(strconv.Itoa(int(metadata.Brokers[0].NodeID)), nil)
	return slices.ContainsFunc(broker.Configs, func(c kadm.Config) bool {
		return c.Key == "auto.create.topics.enable" && c.MaybeValue() == "false"
	})
}

func (a *audit) report(n check.Notes) {
	for _, acls := range summarize(a.lacking) {
		n.Add(check.Problem, fmt.Sprintf("%s lacks the ACL %s", a.Client, acls), "grant it "+acls)
	}
	switch unproven := summarize(a.unproven); {
	case a.lacking != nil:
	case unproven == nil:
		n.OK("%s has the ACLs that it needs", a.Client)
	default:
		n.OK("%s lacks no ACL that the brokers can show; they cannot show %s", a.Client, joinWithAnd(unproven))
	}
}

// summarize lists ACLs. Those that differ only in the resource's name share an entry, since there may be thousands.
func summarize(acls []ACL) (entries []string) {
	const shown = 3
	names := map[ACL][]string{}
	for _, acl := range acls {
		kind := ACL{operations: acl.operations, resource: acl.resource}
		names[kind] = append(names[kind], acl.name)
	}
	for kind, all := range names {
		slices.Sort(all)
		var listed []string
		for _, name := range all[:min(len(all), shown)] {
			listed = append(listed, ACL{kind.operations, kind.resource, name}.String())
		}
		listed[len(listed)-1] += andMore(len(all) - len(listed))
		entries = append(entries, listed...)
	}
	slices.Sort(entries)
	return entries
}

func andMore(topics int) string {
	if topics == 0 {
		return ""
	}
	return " (and " + humanize.Counted(topics, "other topic") + ")"
}
