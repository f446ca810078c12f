package snowflake

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestOnlyAnEndedSessionIsReplaced(t *testing.T) {
	for code, wantLogins := range map[string]int32{"390111": 2, "390112": 2, "390114": 2, "002003": 1} {
		var logins atomic.Int32
		var refusing atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/login-request"):
				fmt.Fprintf(w, `{"success": true, "data": {"token": "session-%d", "masterToken": "session-%[1]d"}}`, logins.Add(1))
			case refusing.Load() && strings.Contains(r.Header.Get("Authorization"), "session-1"):
				fmt.Fprintf(w, `{"success": false, "code": %q, "message": "refused"}`, code)
			default:
				_, _ = io.WriteString(w, `{"success": true, "data": {}}`)
			}
		}))
		defer server.Close()
		cfg, err := ParseURL("snowflake://loader:secret@account/DB?endpoint=" + server.URL)
		if err != nil {
			t.Fatal(err)
		}
		db, err := Connect(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		refusing.Store(true)
		_, first := db.ExecContext(t.Context(), "ALTER TASK t RESUME")
		_, second := db.ExecContext(t.Context(), "ALTER TASK t RESUME")
		if first == nil || (second == nil) != (wantLogins == 2) || logins.Load() != wantLogins {
			t.Errorf("code %s: %d logins, and the statements give %v and %v", code, logins.Load(), first, second)
		}
	}
}
