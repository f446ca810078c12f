package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func TestClearValuesAreMirroredOnlyOnRequest(t *testing.T) {
	was := properties.Set{"exclude.columns": "public.users.ssn", "hash.columns": "public.*.email"}
	for name, test := range map[string]struct {
		exclude, hash, allow string
		reset                []string
		accepted             bool
	}{
		"unchanged":               {exclude: "public.users.ssn", hash: "public.*.email", accepted: true},
		"swapped":                 {exclude: "public.*.email", hash: "public.users.ssn", accepted: true},
		"allowed":                 {allow: "public.*.email,*.*.ssn", accepted: true},
		"reset":                   {exclude: "public.users.ssn", reset: []string{"hash-columns"}, accepted: true},
		"forgotten":               {exclude: "public.users.ssn"},
		"the other list is reset": {reset: []string{"exclude.columns"}},
		"narrowed":                {exclude: "public.users.ssn", hash: "public.users.email"},
		"allowed in part":         {exclude: "public.users.ssn", allow: "public.u*.email"},
		"replaced by a pattern":   {exclude: "*.*.ssn", hash: "public.*.email"},
	} {
		now := properties.Set{"exclude.columns": test.exclude, "hash.columns": test.hash, "allow.columns": test.allow}
		if err := checkExclusions(was, now, test.reset...); (err == nil) != test.accepted {
			t.Errorf("%s: %v", name, err)
		}
	}
}
