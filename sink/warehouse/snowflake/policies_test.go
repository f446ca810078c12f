package snowflake

import (
	"errors"
	"testing"
)

func TestHeaderCarriesWhatGetDDLShows(t *testing.T) {
	policies := parsePolicies(`create or replace TABLE "with (tag)" cluster by (ID, REGION)(
	ID NUMBER(38,0) COMMENT 'WITH MASKING POLICY none',
	"it's, odd" VARCHAR(16777216) COLLATE 'en-ci' WITH MASKING POLICY DB.S."p 1" USING ("it's, odd", REGION) WITH TAG (DB.S.A='x, \'y\')', DB.S.B='') COMMENT 'c',
	GONE NUMBER(38,0) WITH PROJECTION POLICY DB.S.P,
	REGION VARCHAR(16777216)
) WITH ROW ACCESS POLICY DB.S.R ON (REGION, ID)
 WITH TAG (DB.S.A='t')
COMMENT='with policy'
;`)
	got, err := policies.Header([]string{"ID", "ODD", "GONE"}, nil, map[string]string{"it's, odd": "ODD", "REGION": "GONE"})
	want := ` ("ID", "ODD" WITH MASKING POLICY DB.S."p 1" USING ("ODD", "GONE") WITH TAG (DB.S.A = 'x, \'y\')' , DB.S.B = '' ), "GONE")` +
		` WITH ROW ACCESS POLICY DB.S.R ON ("GONE", "ID") WITH TAG (DB.S.A = 't' )`
	if got != want || err != nil {
		t.Errorf("%v\n got %s\nwant %s", err, got, want)
	}
	if _, err := policies.Header([]string{"ID"}, nil, nil); err == nil {
		t.Error("a row access policy has lost an argument without an error")
	}
}

func TestAViewsQueryAttachesNothing(t *testing.T) {
	if policies := parsePolicies("create or replace view V(\n\tID,\n\tTAG\n) as\nWITH policy AS (SELECT 1, 2) SELECT * FROM policy;"); !policies.Empty() {
		t.Errorf("found %v", policies)
	}
}

func TestAPolicyWithoutANameIsNotCarried(t *testing.T) {
	for _, ddl := range []string{
		"create or replace view V(\n\tID WITH MASKING POLICY #unknown_policy\n) as SELECT 1;",
		"create or replace view V(\n\tID WITH TAG (#UNKNOWN_TAG='#UNKNOWN_VALUE')\n) as SELECT 1;",
		"create or replace view V(\n\tID\n) WITH ROW ACCESS POLICY #unknown_policy\n as SELECT 1;",
	} {
		if _, err := parsePolicies(ddl).Header([]string{"ID"}, nil, nil); !errors.Is(err, ErrUnknownPolicy) {
			t.Errorf("%s gives %v", ddl, err)
		}
	}
}
