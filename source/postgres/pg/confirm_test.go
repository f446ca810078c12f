package pg

import "testing"

func TestStandbyNamesThatMayMatch(t *testing.T) {
	for setting, want := range map[string]bool{
		"": false, "standby": false, "FIRST 1 (a, b)": false,
		"*": true, `ANY 2 (a, "*")`: true, "TailRace": true, `FIRST 1 (a, "tailrace")`: true,
	} {
		if got := MayMatchStandbyNames(setting, "tailrace"); got != want {
			t.Errorf("%q: got %t, want %t", setting, got, want)
		}
	}
}
