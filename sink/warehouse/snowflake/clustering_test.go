package snowflake

import "testing"

func TestAClusteringKeyIsFoundOnlyOutsideNamesAndComments(t *testing.T) {
	for ddl, want := range map[string]bool{
		"create or replace TABLE T cluster by (AMOUNT)(\n\tAMOUNT NUMBER(38,2)\n);":         true,
		`create or replace TABLE T ("cluster by" NUMBER(38,2) COMMENT 'we cluster by it');`: false,
	} {
		if isClustered(ddl) != want {
			t.Errorf("%s is clustered: %t", ddl, !want)
		}
	}
}
