package rig

import (
	"bytes"

	"github.com/tailrace-cdc/tailrace/internal/testserver/localpg"
)

// On returns the database as a standby or an upgrade of its server has it.
func (s *Source) On(server *localpg.Server) *Source {
	other := s.Session()
	other.server, other.URL = server, server.URL(s.Name)
	return other
}

// Restore fills the database from a dump of another.
func (s *Source) Restore(from *Source) {
	s.t.Helper()
	dump, err := from.server.Command(s.t.Context(), "pg_dump", "--format=custom", from.URL).Output()
	must(s.t, err)
	restore := s.server.Command(s.t.Context(), "pg_restore", "--dbname", s.URL)
	restore.Stdin = bytes.NewReader(dump)
	if output, err := restore.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
}
