package safeurl

import "testing"

func TestAPasswordIsNeverTakenForAHost(t *testing.T) {
	for address, host := range map[string]string{
		"http://u:12%2F34@worker:8083/path": "worker:8083", "https://worker": "worker",
		"http://u:12/34@worker": "", "http://u:12?34@worker": "", "http://u:12#34@worker": "", "worker:8083": "", "": "",
	} {
		if u, err := Parse(address); (err == nil) != (host != "") || (err == nil && u.Host != host) {
			t.Errorf("%s: %v, %v", address, u, err)
		}
	}
}
