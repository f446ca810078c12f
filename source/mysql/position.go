package mysql

import (
	"encoding/json"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// Reached returns a number that rises with the positions of one server, or 0 for a position that has none.
func Reached(p envelope.Position) uint64 {
	if at, err := parseToken(p.Token); err == nil && at.Server != "" {
		return at.LSN()
	}
	return 0
}

const tokenFormat = 1

// A token is the stored form of a position.
type token struct {
	Format int `json:"format"`
	binlog.Position
}

// position returns a binlog position in its stored form. Its Source is only the kind of server, since GTIDs hold on any
// replica.
func (s *Source) position(at binlog.Position) envelope.Position {
	text, _ := json.Marshal(token{tokenFormat, at}) // Encoding this type cannot fail.
	return envelope.Position{Source: s.server.Connector(), Token: string(text)}
}

func parseToken(text string) (binlog.Position, error) {
	var t token
	if err := json.Unmarshal([]byte(text), &t); err != nil || t.Format != tokenFormat {
		return t.Position, fmt.Errorf("the stored position %.200q is damaged, or from a newer Tailrace", text)
	}
	return t.Position, nil
}

func (s *Source) resumePoint(p envelope.Position) (binlog.Position, error) {
	if p.Source != s.server.Connector() {
		return binlog.Position{}, needsSnapshotIfGap(binlog.Gap("its snapshot came from %s, and the source is now %s", p.Source, s.server.Connector()))
	}
	return parseToken(p.Token)
}

// needsSnapshotIfGap marks a gap in the binlog as an envelope.ErrNeedsSnapshot, and returns any other error as it is.
func needsSnapshotIfGap(err error) error {
	if binlog.IsGap(err) {
		return fmt.Errorf("%w: %w", envelope.ErrNeedsSnapshot, err)
	}
	return err
}
