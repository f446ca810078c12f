package rest

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard rejects cross-origin requests, DNS rebinding and unauthenticated users, and answers CORS preflight requests.
func (s *Server) guard(l listener, next http.Handler) http.Handler {
	var protection http.CrossOriginProtection
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		origin := r.Header.Get("Origin")
		allowedOrigin := origin != "" && (slices.Contains(s.origins, origin) || slices.Contains(s.origins, "*"))
		if allowedOrigin {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Allow-Methods", strings.Join(s.methods, ","))
			w.Header().Set("Access-Control-Allow-Headers", "Content-Type, Authorization")
			w.Header().Set("Vary", "Origin")
		}
		switch {
		case allowedOrigin && r.Method == http.MethodOptions:
			w.WriteHeader(http.StatusNoContent)
		case protection.Check(r) != nil && (!allowedOrigin || !slices.Contains(s.methods, r.Method)):
			write(w, errorReply(http.StatusForbidden,
				"A page on another origin may not use this API; to allow it, set access.control.allow.origin and access.control.allow.methods"))
		case s.mayBeRebound(l, r):
			write(w, errorReply(http.StatusForbidden,
				"The API does not answer to that host name; use the worker's address, or set rest.advertised.host.name to the name"))
		case s.users != nil && !s.users.authenticate(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="Tailrace", charset="UTF-8"`)
			write(w, errorReply(http.StatusUnauthorized, "User cannot access the resource."))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// mayBeRebound detects DNS rebinding: a web page whose host name has been pointed at this worker, so that the browser
// treats the API as the page's own origin. TLS and passwords prevent that by themselves. An exposed listener may be
// reached by names that the worker cannot know, so on such a listener only requests from a browser are suspect.
func (s *Server) mayBeRebound(l listener, r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || l.tls != nil || s.users != nil {
		return false
	}
	known := []string{"", "localhost", l.host, s.advertised.host, s.Self.Machine}
	for _, origin := range s.origins {
		if u, err := url.Parse(origin); err == nil {
			known = append(known, u.Hostname())
		}
	}
	suspect := isLoopback(l.host) || r.Header.Get("Origin") != ""
	return suspect && !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, host) })
}

// withProbes answers an orchestrator's liveness and readiness probes. They need no password, and reveal nothing else.
func (s *Server) withProbes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/readyz" && !s.isReady():
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		case path == "/readyz" || path == "/healthz":
			fmt.Fprintln(w, "ok")
		default:
			next.ServeHTTP(w, r)
		}
	})
}
