//go:build interop

// Package acls tests, on Apache Kafka with its authorizer, that the ACLs which the manual lists for each path are enough,
// and that a run and tailrace check both name any one that is missing.
package acls

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// A trial is one path through Kafka, under names of its own.
type trial struct {
	// name is in the name of every topic that the trial may create.
	name string
	acls []peer.ACL
	// checkArgs are the arguments of tailrace check.
	checkArgs []string
	start     func() *rig.Process
	// finish waits until the process has done its work, and ends it.
	finish func(*rig.Process)
	// rarelyUsed, unless it is empty, starts the name of a topic that this run does not touch. Only check can name its ACLs.
	rarelyUsed string
}

// tryEachACL runs a path with all of its ACLs, and then without each one in turn.
func tryEachACL(t *testing.T, prepare func(*testing.T, *rig.KafkaUser) trial) {
	t.Parallel()
	user := rig.NewKafkaUser(t)
	whole := prepare(t, user)
	user.Grant(whole.acls...)
	topics := rig.Topics(t, openAddress(t), whole.name)
	findings := fixture.Check(t, whole.checkArgs...)
	if fixture.MustFind(t, findings, "ok ACLs: ACL"); check.Count(findings, check.Problem) > 0 {
		t.Errorf("the check finds a problem: %v", findings)
	}
	if after := rig.Topics(t, openAddress(t), whole.name); !slices.Equal(after, topics) {
		t.Errorf("the check has changed the topics from %q to %q", topics, after)
	}
	process := whole.start()
	whole.finish(process)
	if log := process.Wait().Stderr; strings.Contains(log, "AUTHORIZATION_FAILED") {
		t.Errorf("something was refused:\n%s", log)
	}

	for i, acl := range whole.acls {
		t.Run(fmt.Sprintf("without %s on %v %d", acl.Operation, acl.Resource, i), func(t *testing.T) {
			t.Parallel()
			user := rig.NewKafkaUser(t)
			lacking := prepare(t, user)
			missing := lacking.acls[i]
			user.Grant(slices.Delete(lacking.acls, i, i+1)...)
			mustFindMissing(t, fixture.Check(t, lacking.checkArgs...), missing)
			if lacking.rarelyUsed == "" || !strings.HasPrefix(missing.Name, lacking.rarelyUsed) {
				mustName(t, lacking.start().AwaitOutput("grant this client"), missing)
			}
		})
	}
}

// openAddress returns the address at which a test itself may do anything.
func openAddress(t *testing.T) string { return rig.AuthorizingKafka(t).Address }

// mustName fails unless a text asks for an ACL.
func mustName(t *testing.T, text string, acl peer.ACL) {
	t.Helper()
	resource := map[kmsg.ACLResourceType]string{
		kmsg.ACLResourceTypeTopic: "topic", kmsg.ACLResourceTypeGroup: "group", kmsg.ACLResourceTypeTransactionalId: "transactional id",
	}[acl.Resource]
	name := strings.Replace(regexp.QuoteMeta(acl.Name), `\*`, `[\w.-]+`, 1)
	if !regexp.MustCompile(`grant [\w ,]*\b` + acl.Operation + `\b[\w ,]* on ` + resource + " " + name + `([^\w.-]|$)`).MatchString(text) {
		t.Errorf("%v is not named in:\n%s", acl, text)
	}
}

func mustFindMissing(t *testing.T, findings []check.Finding, acl peer.ACL) {
	t.Helper()
	var problems []string
	for _, f := range findings {
		if f.Level == check.Problem {
			problems = append(problems, f.Problem+"; "+f.Fix)
		}
	}
	mustName(t, strings.Join(problems, "\n"), acl)
}
