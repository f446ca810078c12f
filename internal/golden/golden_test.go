package golden

import (
	"encoding/json"
	"testing"
	"time"
)

// recorder notes a failure, and keeps it from the test.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

// forgetful is written as a string, and ignores it when it is read.
type forgetful string

func (*forgetful) UnmarshalJSON([]byte) error { return nil }

// setUpdate sets -update for the rest of the test.
func setUpdate(t *testing.T, to bool) {
	before := *update
	t.Cleanup(func() { *update = before })
	*update = to
}

func TestJSONFailsOnlyWhenTheStoredFormChanges(t *testing.T) {
	type item struct {
		At time.Time `json:"at,omitzero"`
	}
	type original struct {
		Items    []item `json:"items"`
		Untagged int
	}
	type renamedField struct {
		Others   []item `json:"items"`
		Untagged int
	}
	type renamedTag struct {
		Items    []item `json:"others"`
		Untagged int
	}
	type renamedUntagged struct {
		Items []item `json:"items"`
		Other int
	}
	type droppedField struct {
		Items []item `json:"items"`
	}
	type addedField struct {
		Items    []item `json:"items"`
		Untagged int
		Raw      json.RawMessage `json:"raw,omitempty"`
	}
	type nestedOmission struct {
		Items []struct {
			At time.Time `json:"at"`
		} `json:"items"`
		Untagged int
	}
	t.Chdir(t.TempDir())
	setUpdate(t, true)
	JSON[original](t, "example")
	setUpdate(t, false)

	for name, c := range map[string]struct {
		check func(testing.TB, string)
		fails bool
	}{
		"a renamed Go field":       {JSON[renamedField], false},
		"a renamed tag":            {JSON[renamedTag], true},
		"a renamed untagged field": {JSON[renamedUntagged], true},
		"a dropped field":          {JSON[droppedField], true},
		"an added optional field":  {JSON[addedField], true},
		"a nested omitzero":        {JSON[nestedOmission], true},
	} {
		r := &recorder{TB: t}
		c.check(r, "example")
		if r.failed != c.fails {
			t.Errorf("%s: failed is %t, want %t", name, r.failed, c.fails)
		}
	}
}

func TestJSONFailsWhenDecodingLosesAValue(t *testing.T) {
	t.Chdir(t.TempDir())
	setUpdate(t, true)
	r := &recorder{TB: t}
	JSON[forgetful](r, "example")
	if !r.failed {
		t.Error("a value that does not decode passed")
	}
}

func TestCheckFailsWithoutItsFile(t *testing.T) {
	t.Chdir(t.TempDir())
	setUpdate(t, false)
	r := &recorder{TB: t}
	Check(r, "missing.txt", "")
	if !r.failed {
		t.Error("a missing file passed")
	}
}
