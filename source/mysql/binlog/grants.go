package binlog

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Grant returns the error for a missing privilege, whose fix is the GRANT statement.
func (s *Server) Grant(action, privilege, on string) error {
	return check.Error{
		Problem:   fmt.Sprintf("user %s may not %s", s.User, action),
		Fix:       check.RunStatement,
		Statement: fmt.Sprintf("GRANT %s ON %s TO %s", privilege, on, s.Account),
	}
}

// CheckFollow tries to read the binlog from its end.
func (s *Server) CheckFollow(ctx context.Context) error {
	end, err := s.End(ctx)
	if err != nil {
		return err
	}
	stream, err := s.Follow(ctx, end, StreamOptions{})
	if err == nil {
		stream.Close()
	}
	return err
}

var locksTables = regexp.MustCompile(`^GRANT [^\x60]*(LOCK TABLES|ALL PRIVILEGES)`)

// CheckLocking checks that the user may lock tables. It goes by the grants, since trying would hold up writers. The
// error is tolerable, as only a busy server needs a lock.
func (s *Server) CheckLocking(ctx context.Context) error {
	grants, err := s.Query(ctx, "SHOW GRANTS")
	if err != nil || s.MariaDB || slices.ContainsFunc(grants, func(grant []string) bool { return locksTables.MatchString(grant[0]) }) {
		return err
	}
	return check.Tolerate(s.lockGrant())
}

func (s *Server) lockGrant() error {
	return s.Grant("lock tables, so a snapshot waits for an instant in which nothing commits", "LOCK TABLES", "*.*")
}
