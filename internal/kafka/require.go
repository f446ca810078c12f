package kafka

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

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
