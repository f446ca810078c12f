package rest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestPageOnAnotherOriginCannotDriveTheAPI(t *testing.T) {
	const local, exposed, allowedOrigin = "http://127.0.0.1:8083/", "listeners=http://:8083", "access.control.allow.origin=https://ui.example"
	for name, c := range map[string]struct {
		worker, method, url, headers string
		want                         int
	}{
		"curl":                           {"", "POST", local, "", 200},
		"curl, by name":                  {"", "POST", "http://localhost:8083/", "", 200},
		"a page of its own":              {"", "POST", local, "Origin=http://127.0.0.1:8083 Sec-Fetch-Site=same-origin", 200},
		"a form elsewhere":               {"", "POST", local, "Origin=https://other.example Sec-Fetch-Site=cross-site", 403},
		"an old browser":                 {"", "POST", local, "Origin=https://other.example", 403},
		"a sandboxed frame":              {"", "POST", local, "Origin=null", 403},
		"another port":                   {"", "DELETE", local, "Origin=http://127.0.0.1:3000 Sec-Fetch-Site=same-site", 403},
		"a rebound name":                 {"", "GET", "http://other.example:8083/", "", 403},
		"a rebound name, when exposed":   {exposed, "POST", "http://other.example:8083/", "Origin=http://other.example:8083", 403},
		"a service's name, when exposed": {exposed, "POST", "http://connect:8083/", "", 200},
		"an invited page":                {allowedOrigin, "POST", local, "Origin=https://ui.example", 200},
		"its preflight":                  {allowedOrigin, "OPTIONS", local, "Origin=https://ui.example", 204},
		"a method that it was not given": {allowedOrigin, "DELETE", local, "Origin=https://ui.example", 403},
	} {
		s, request, answer := &Server{Config: readConfig(t, c.worker)}, httptest.NewRequestWithContext(t.Context(), c.method, c.url, nil), httptest.NewRecorder()
		for header := range strings.FieldsSeq(c.headers) {
			key, value, _ := strings.Cut(header, "=")
			request.Header.Set(key, value)
		}
		s.guard(s.listeners[0], http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(answer, request)
		if readable := answer.Header().Get("Access-Control-Allow-Origin") != ""; answer.Code != c.want || readable != (c.worker == allowedOrigin) {
			t.Errorf("%s: want %d, got %d %v", name, c.want, answer.Code, answer.Header())
		}
	}
}
