//go:build interop

package s3

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func startFront(t *testing.T, life time.Duration) *peer.ExpiringS3 {
	t.Helper()
	front, err := peer.StartExpiringS3(rig.S3(t).Address, life)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = front.Stop() })
	return front
}

// awaitMore waits for a count to grow by n.
func awaitMore(t *testing.T, count *atomic.Int64, n int64) {
	t.Helper()
	want := count.Load() + n
	rig.Eventually(t, func() error {
		if count.Load() < want {
			return fmt.Errorf("the count is %d, and not yet %d", count.Load(), want)
		}
		return nil
	})
}

func TestMirrorOutlivesItsCredentials(t *testing.T) {
	t.Parallel()
	front, source := startFront(t, 4*time.Second), rig.NewSource(t, "CREATE TABLE t (id serial PRIMARY KEY)")
	m := rig.Setup{Stage: func(testing.TB) string { return "s3://" + peer.Bucket + "/cdc" }, Target: rig.DuckDB}.Mirror(t, source)
	mirror := rig.StartWith(t, front.WebIdentityEnv(), slices.Concat([]string{"mirror", "run", "--refresh-interval", "100ms"}, m.Addresses())...)
	flows := func() {
		t.Helper()
		source.Exec("INSERT INTO t DEFAULT VALUES")
		m.AwaitEqual()
	}
	flows()
	awaitMore(t, &front.Issued, 1)

	front.ExpireAll()
	flows()

	front.STSDown.Store(true)
	front.ExpireAll()
	awaitMore(t, &front.Unanswered, 4) // which is more than one renewal makes
	front.STSDown.Store(false)
	flows()
	if front.Refused.Load() == 0 {
		t.Error("S3 has refused no credentials")
	}

	front.STSDenies.Store(true)
	front.ExpireAll()
	source.Exec("INSERT INTO t DEFAULT VALUES")
	if result := mirror.Wait(); result.Code != 1 || !strings.Contains(result.Stderr, "STS answers AssumeRoleWithWebIdentity with AccessDenied; set ") {
		t.Errorf("a role that is withdrawn gives %+v", result)
	}
}

func TestSinkOutlivesItsCredentials(t *testing.T) {
	t.Parallel()
	front, broker := startFront(t, time.Hour), rig.ApacheKafka(t)
	topic, cluster := rig.NewTopic(t, broker, rig.UniqueName(), 1), rig.NewCluster(t, broker)
	cluster.Environment = front.Env()
	worker := cluster.Start()
	sink := rig.NewSink(t, "topics="+topic.Name, "flush.size=1", "store.url="+front.URL,
		"aws.access.key.id="+peer.CallerAccessKey, "aws.secret.access.key="+peer.CallerSecretKey,
		"s3.credentials.provider.class=io.confluent.connect.s3.auth.AwsAssumeRoleCredentialsProvider",
		"s3.credentials.provider.sts.role.arn="+peer.RoleARN)
	sink.Put(worker.API)
	want := map[string]string{}
	flows := func() {
		t.Helper()
		value := fmt.Sprintf(`{"n":%d}`, len(want))
		want[fmt.Sprintf("T/partition=0/T+0+%010d.json", len(want))] = value + "\n"
		topic.Write(0, "k "+value)
		sink.AwaitCommitted(broker, topic.Name)
	}
	flows()

	front.ExpireAll() // The next request is a HEAD, whose answer names no cause.
	flows()

	front.STSDown.Store(true)
	worker.Call("POST", sink.Path+"/tasks/0/restart", nil)
	awaitMore(t, &front.Unanswered, 4)
	front.STSDown.Store(false)
	flows()
	mustHoldObjects(t, sink, topic.Name, want)

	front.STSDenies.Store(true)
	front.ExpireAll()
	topic.Write(0, "k {}")
	if trace := worker.AwaitStates(sink.Name, "RUNNING", "FAILED").Tasks[0].Trace; !strings.Contains(trace, "STS answers AssumeRole with AccessDenied") {
		t.Errorf("a role that is withdrawn gives %s", trace)
	}
}

func TestCheckNamesWrongAndExpiredCredentials(t *testing.T) {
	t.Parallel()
	front, source := startFront(t, time.Hour), rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY)")
	m := rig.Setup{Stage: func(testing.TB) string { return "s3://" + peer.Bucket + "/cdc" }, Target: rig.DuckDB}.Mirror(t, source)
	keys, err := front.Issue(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	front.ExpireAll()
	static := append(front.Env(), "AWS_ACCESS_KEY_ID="+keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey, "AWS_SESSION_TOKEN="+keys.SessionToken)
	for want, environment := range map[string][]string{
		"can be listed":                                           front.AssumedRoleEnv(),
		"found no AWS credentials":                                front.Env(),
		"the AWS credentials have expired":                        static,
		"S3 rejects the credentials (InvalidAccessKeyId)":         append(slices.Clone(static), "AWS_ACCESS_KEY_ID=other"),
		"STS answers AssumeRoleWithWebIdentity with AccessDenied": append(front.WebIdentityEnv(), "AWS_ROLE_ARN="+peer.RoleARN+"-other"),
	} {
		result := rig.StartWith(t, environment, append([]string{"check", "--json"}, m.Addresses()...)...).Wait()
		if (result.Code == 0) != (want == "can be listed") || !strings.Contains(result.Stdout, want) ||
			strings.Contains(result.Stdout+result.Stderr, keys.SecretAccessKey) {
			t.Errorf("want %q, got %+v", want, result)
		}
	}
}
