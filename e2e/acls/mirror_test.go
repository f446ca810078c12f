//go:build interop

package acls

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// overtaken starts the name of a topic that only a re-snapshot needs.
const overtaken = "__tailrace-overtaken."

func mirrorThroughKafka(t *testing.T, user *rig.KafkaUser) *rig.Mirror {
	m := setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable))
	m.Broker, m.Flags = user.Broker, []string{"--kafka-config", user.File}
	return m
}

// once returns the trial of a mirror's run with --once.
func once(t *testing.T, m *rig.Mirror, acls []peer.ACL, checkFlags ...string) trial {
	return trial{
		name: m.Source.Name, acls: acls, checkArgs: slices.Concat(m.Addresses(), m.Flags, checkFlags),
		start: func() *rig.Process { return m.Start("--once") },
		finish: func(p *rig.Process) {
			p.Wait().MustSucceed(t)
			m.AwaitEqual()
		},
	}
}

func TestMirrorThroughKafka(t *testing.T) {
	tryEachACL(t, func(t *testing.T, user *rig.KafkaUser) trial {
		m := mirrorThroughKafka(t, user)
		path := once(t, m, peer.MirrorACLs(m.Source.Name), "--kafka", m.Broker)
		path.rarelyUsed = overtaken
		return path
	})
}

func TestMirrorResumesAndIsDropped(t *testing.T) {
	t.Parallel()
	user := rig.NewKafkaUser(t)
	m := mirrorThroughKafka(t, user)
	user.Grant(peer.MirrorACLs(m.Source.Name)...)
	m.Sync()
	m.Source.Exec("INSERT INTO t VALUES (3, repeat('x', 2000000))") // The topic's limit is read again, and is not Kafka's default.
	m.Sync()

	for _, acl := range peer.MirrorDropACLs(m.Source.Name) {
		if strings.HasPrefix(acl.Name, overtaken) { // The topic does not exist.
			continue
		}
		result := m.Do("drop", append(m.Flags, "--delete-data")...)
		result.MustFail(t)
		mustName(t, result.Stderr, acl)
		user.Grant(acl)
	}
	m.Do("drop", append(m.Flags, "--delete-data")...).MustSucceed(t)
	if left := rig.Topics(t, openAddress(t), m.Source.Name); len(left) > 0 {
		t.Errorf("the topics %q are left", left)
	}
}

// written runs a connector until the source's rows are on topics with a prefix.
func written(t *testing.T, source *rig.Source, prefix string) {
	connector := rig.NewCapture(t, source, openAddress(t), prefix, fixture.InOrder...).Tailrace().Start()
	connector.CatchUp()
	connector.Stop()
}

func mirrorOfTopics(t *testing.T, user *rig.KafkaUser) *rig.Mirror {
	source := rig.NewSource(t, fixture.OneTable)
	written(t, source, source.Name)
	m := fixture.MirrorOfTopics(t, setups.Direct, source, user.Broker)
	m.Flags = append(m.Flags, "--kafka-config", user.File)
	return m
}

func TestMirrorOfTopicsWithDeadLetters(t *testing.T) {
	tryEachACL(t, func(t *testing.T, user *rig.KafkaUser) trial {
		m, dead := mirrorOfTopics(t, user), rig.UniqueName()
		m.SourceURL += "&dead_letter_topic=" + dead
		user.Grant(peer.ReaderACLs(m.Source.Name)...)
		path := once(t, m, peer.DeadLetterACLs(dead))
		path.name = dead
		return path
	})
}

// The brokers hide a topic from a pattern or a prefix unless the client may describe it.
func TestReadersNeedRead(t *testing.T) {
	t.Parallel()
	user := rig.NewKafkaUser(t)
	m, other := mirrorOfTopics(t, user), rig.UniqueName()
	prefix := m.Source.Name
	written(t, m.Source, other)
	diff := func() rig.Result {
		return rig.Run(t, "diff", "--kafka", user.Broker, "--kafka-config", user.File, "--settle", "0s", prefix, other)
	}
	user.Grant(peer.ReaderACLs(other)...)
	m.Once().MustFail(t, prefix, "the ACL Read")
	diff().MustFail(t, prefix, "the ACL Read")

	user.Grant(peer.OnTopics("Describe", prefix+".*")...)
	read := peer.ReaderACLs(prefix)
	mustName(t, m.Once().Stderr, read[0])
	mustName(t, diff().Stderr, read[0])
	mustFindMissing(t, fixture.Check(t, append(m.Addresses(), m.Flags...)...), read[0])

	user.Revoke(peer.OnTopics("Describe", prefix+".*")...)
	user.Grant(read...)
	m.Sync()
	diff().MustSucceed(t)
}
