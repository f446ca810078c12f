package iceberg

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestTheStateKeepsNoDefaultOfAnExcludedColumn(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), inFolder(t.TempDir())
	s, err := resumeSink(ctx, target)
	must(t, err)
	a := tableOfNumbers("a")
	must(t, errors.Join(s.Write(ctx, numberFor(a, 0, 0)), s.Write(ctx, numberFor(a, 1, 1)), s.Cut(ctx, envelope.Checkpoint{Tables: []*envelope.Table{a}})))
	wider := *a
	wider.Columns = append(wider.Columns, envelope.Column{ID: 2, Name: "secret", Type: envelope.Type{Kind: envelope.Text}, Fill: new("hunter2")})
	row := numberFor(&wider, 2, 2)
	row.After = append(row.After, row.After...)
	must(t, errors.Join(s.Write(ctx, row), s.Cut(ctx, envelope.Checkpoint{Tables: []*envelope.Table{&wider}})))
	must(t, s.Cut(ctx, envelope.Checkpoint{}))
	s.Close()

	mentions := func() int {
		s, err := resumeSink(ctx, target)
		must(t, err)
		defer s.Close()
		var stored json.RawMessage
		must(t, decodeProperty(ctx, s.files, s.log.Properties()[stateProperty], &stored))
		return strings.Count(string(stored), "hunter2")
	}
	if n := mentions(); n != 1 {
		t.Fatalf("before the exclusion, the state has the value %d times", n)
	}
	must(t, redactSecrets(ctx, target, nil))
	if n := mentions(); n != 0 {
		t.Errorf("the state has the value %d times", n)
	}
}
