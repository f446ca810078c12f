package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A resumeToken is the content of a position's Token.
//
// A server restored from a disk snapshot keeps its identity and its slots, and goes on to reuse LSNs for other
// transactions, so an LSN alone does not name a state. The token therefore also identifies the last transaction that
// was delivered. The slot of a restored server is back where it was, so the replication stream starts from the slot,
// and must show that transaction, and none after it, on the way to the token's position.
type resumeToken struct {
	// reached is past every commit that has been delivered, and before every other.
	reached pglogrepl.LSN
	last    commitStamp
	// publication is the OID of the publication that the slot has been read with.
	publication uint32
	// exclusions is the hashExclusions of the run that stored the token.
	exclusions uint32
	// standby is set if the slot was on a standby.
	standby bool
}

// standbySuffix ends the token of a slot on a standby.
const standbySuffix = " standby"

// snapshotToken returns the token of an initial snapshot. The snapshot stands for the last transaction, since a slot
// that is behind it is an older one, brought back by a restore.
func snapshotToken(start pglogrepl.LSN, publication uint32) resumeToken {
	return resumeToken{reached: start, last: commitStamp{end: start}, publication: publication}
}

// A commitStamp identifies a transaction by the end of its commit record and its commit time.
type commitStamp struct {
	end    pglogrepl.LSN
	micros int64
}

func (t resumeToken) String() string {
	token := fmt.Sprintf("%s %s@%d %d %x", t.reached, t.last.end, t.last.micros, t.publication, t.exclusions)
	if t.standby {
		token += standbySuffix
	}
	return token
}

func parseResumeToken(token string) (t resumeToken, err error) {
	var reached, end [2]uint32
	if _, err := fmt.Sscanf(token, "%X/%X %X/%X@%d %d %x", &reached[0], &reached[1], &end[0], &end[1], &t.last.micros, &t.publication, &t.exclusions); err != nil {
		return t, fmt.Errorf("the stored position %q is damaged: %w", token, err)
	}
	lsn := func(halves [2]uint32) pglogrepl.LSN { return pglogrepl.LSN(halves[0])<<32 | pglogrepl.LSN(halves[1]) }
	t.reached, t.last.end, t.standby = lsn(reached), lsn(end), strings.HasSuffix(token, standbySuffix)
	return t, nil
}

// replay follows the replication stream from the slot up to a resumeToken, to check that it is the log that was
// mirrored.
type replay struct {
	to resumeToken
	// agrees is set while the last transaction so far is the token's last one.
	agrees bool
}

func newReplay(slot pglogrepl.LSN, to resumeToken) *replay {
	return &replay{to: to, agrees: slot >= to.last.end}
}

// covers reports whether the transaction that commits at an LSN is before the token's position.
func (r *replay) covers(commit uint64) bool { return pglogrepl.LSN(commit) < r.to.reached }

// saw notes a covered transaction that had changes to deliver.
func (r *replay) saw(commit commitStamp) { r.agrees = commit == r.to.last }

func (r *replay) check() error {
	if !r.agrees {
		return needsSnapshot("the source's log up to %s is not the one that was mirrored, as after a restore", r.to.reached)
	}
	return nil
}

func (s *Source) checkPublication(catalog *catalogSnapshot, at resumeToken) error {
	if catalog.publication.OID != at.publication {
		return needsSnapshot("publication %s is not the one that the last snapshot used", s.cfg.Publication)
	}
	return nil
}

func needsSnapshot(format string, args ...any) error {
	return fmt.Errorf("%w: %s", envelope.ErrNeedsSnapshot, fmt.Sprintf(format, args...))
}
