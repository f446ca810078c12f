package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

var serverUUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Identity implements driver.Conn.
func (s *Source) Identity(context.Context) (string, error) { return s.identity(), nil }

// identity names the server and the URL's database. MariaDB has no UUID, and most of its servers have the same
// server_id, so the address identifies a MariaDB server.
func (s *Source) identity() string {
	server := s.server.ID
	if s.server.MariaDB {
		server = s.server.Server
	}
	return s.server.Connector() + ":" + server + "/" + s.fold(s.server.Database)
}

// Differs says why this is not the source that had an Identity and gave a checkpoint, either of which may be zero.
// It returns "" for that source, and for a replica of it, which a failover may have put in its place.
func (s *Source) Differs(ctx context.Context, identity string, at envelope.Checkpoint) (string, error) {
	if identity == s.identity() || (identity == "" && at.IsZero()) {
		return "", nil
	}
	was, own, err := s.origin(identity, at)
	if err != nil || own {
		return "", err
	}
	differs := fmt.Sprintf("its snapshot came from %s, and the source is now %s", was, s.identity())
	if !strings.HasPrefix(was, s.server.Connector()+":") || !strings.HasSuffix(was, "/"+s.fold(s.server.Database)) {
		return differs, nil
	}
	from, _ := parseToken(at.Position.Token) // A zero checkpoint has no GTIDs.
	end, err := s.server.End(ctx)
	replicated := func(uuid string) bool { return strings.Contains(end.GTIDs, uuid) }
	if err != nil || slices.ContainsFunc(serverUUID.FindAllString(was+" "+from.GTIDs, -1), replicated) {
		return "", err
	}
	if at.IsZero() {
		return differs, nil
	}
	stream, err := s.server.Follow(ctx, from, binlog.StreamOptions{})
	if binlog.IsGap(err) {
		return differs + ": " + err.Error(), nil
	} else if err == nil {
		stream.Close()
	}
	return "", err
}

// origin returns the identity of the source that a mirror was made from. If no identity is stored, origin works out as
// much of one as the checkpoint tells, and own reports whether that matches this source.
func (s *Source) origin(identity string, at envelope.Checkpoint) (was string, own bool, err error) {
	if identity != "" {
		return identity, false, nil
	}
	if at.Position.Source != s.server.Connector() {
		return at.Position.Source, false, nil
	}
	from, err := parseToken(at.Position.Token)
	database := s.fold(s.server.Database)
	inDatabase := func(t *envelope.Table) bool { return t.Schema == database }
	if len(s.cfg.Tables)+len(s.cfg.Schemas) == 0 && len(at.Tables) > 0 && !slices.ContainsFunc(at.Tables, inDatabase) {
		database = at.Tables[0].Schema
	}
	return at.Position.Source + ":" + from.Server + "/" + database, from.Server == s.server.ID && database == s.fold(s.server.Database), err
}
