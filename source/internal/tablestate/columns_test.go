package tablestate

import (
	"errors"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

func TestAdmitsMissingValue(t *testing.T) {
	rejectNaN := func(t *envelope.Table) func(*envelope.Change) error {
		return func(c *envelope.Change) error {
			if t.Columns[0].Name == "price" && string(c.After[0].Text) == "NaN" {
				return errors.New("not a number")
			}
			return nil
		}
	}
	for _, c := range []struct {
		text            string
		wholeRows, want bool
	}{{"1", false, true}, {"NaN", false, false}, {"1", true, false}} {
		opts := driver.SourceOptions{Admit: rejectNaN, WholeRows: c.wholeRows}
		if got := AdmitsMissingValue(opts, envelope.Column{Name: "price"}, []byte(c.text)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
