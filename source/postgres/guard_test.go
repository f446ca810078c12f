package postgres

import "testing"

func TestCauseComesOnlyFromItsName(t *testing.T) {
	for _, c := range []struct{ name, column, cause, other string }{
		{"public.t.ssn", "ssn", "public.t.ssn", "public.t.*"},
		{"tenant_*.t.ssn", "SSN", "tenant_*.t.ssn", "*.t.ssn"},
		{"*.t.*_token", "api_token", `*.t."api_token"`, "*.t.*_key"},
		{`"a.b".t.*`, `Tax "no." 1`, `"a.b".t."Tax ""no."" 1"`, `"a.b".u.*`},
		{"pin*", "pin_1", `"pin_1"`, "t.pin*"},
		{`t."*"`, "*", `t."*"`, "u.*"},
	} {
		if cause := causeOf(c.name, c.column); cause != c.cause || !leadsTo(c.name, cause) {
			t.Errorf("%s gives column %s the cause %s, want %s", c.name, c.column, cause, c.cause)
		}
		if leadsTo(c.other, c.cause) {
			t.Errorf("%s leads to %s", c.other, c.cause)
		}
	}
}
