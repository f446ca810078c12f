package postgres

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[snapshotProgress](t, "draft")
	golden.JSON[tableMeta](t, "memo")
	golden.JSON[exclusionState](t, "exclusions")
}

func TestGoldenConstants(t *testing.T) {
	golden.Value(t, "constants", map[string][]any{
		"likenesses": {sameName, samePlace, inType, generated, inPartition},
	})
}

func TestGoldenPosition(t *testing.T) {
	written := resumeToken{reached: 0x1_019370B0, last: commitStamp{end: 0x1_01936F50, micros: 1767225600000000}, publication: 16400, exclusions: 0xbeef}
	golden.Check(t, "position.txt", written.String()+"\n")
	if read, err := parseResumeToken(written.String()); err != nil || read != written {
		t.Errorf("the token reads back as %v, %v", read, err)
	}
	written.standby = true
	golden.Check(t, "standby_position.txt", written.String()+"\n")
	if read, err := parseResumeToken(written.String()); err != nil || read != written {
		t.Errorf("a standby's token reads back as %v, %v", read, err)
	}
}
