package pg

import (
	"fmt"
	"strings"
	"testing"
)

func TestMinorReleasesThatCanMissChanges(t *testing.T) {
	for server, want := range map[Server]string{
		{Version: 14, Minor: 17}: "runs Postgres 14.17",
		{Version: 15, Minor: 12}: "upgrade it to 15.13 or later",
		{Version: 17}:            "upgrade it to 17.5 or later",
		{Version: 16, Minor: 9}:  "<nil>",
		{Version: 18}:            "<nil>",
	} {
		if got := fmt.Sprint(server.CheckMinor()); !strings.Contains(got, want) {
			t.Errorf("%d.%d gives %s, want %s", server.Version, server.Minor, got, want)
		}
	}
}
