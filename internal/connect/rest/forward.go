package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/group"
)

const (
	peerDialTimeout = 5 * time.Second
	maxPeerBytes    = 4 * maxBodyBytes
	rebalancing     = "Cannot complete request because of a conflicting operation (e.g. worker rebalance)"
)

// newPeerClient returns the client for requests to other workers. It uses no proxy and follows no redirect, since it
// carries users' passwords.
func newPeerClient(config *tls.Config) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DialContext: (&net.Dialer{Timeout: peerDialTimeout}).DialContext, TLSClientConfig: config, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// onLeader makes the group's leader handle a request. If the leader has died, the request waits for the next one.
func (s *Server) onLeader(handle handler) handler {
	return func(ctx context.Context, r request) reply {
		for {
			leader, leaderChanged, err := s.herder.Leader(ctx)
			switch {
			case err != nil:
				return failure(err)
			case leader == nil || s.unreachable(leader):
				return handle(ctx, r)
			case r.URL.Query().Get("forward") == "false":
				return errorReply(http.StatusConflict, rebalancing)
			}
			answer, err := s.forward(ctx, r, leader.URL, leaderChanged)
			if err == nil {
				return answer
			}
			op := failedOp(err)
			if op == "dial" || op == "read" || op == "write" {
				select {
				case <-leaderChanged:
				case <-ctx.Done():
				case <-time.After(s.herder.RebalanceTimeout()):
				}
			}
			select {
			case <-leaderChanged:
				// A retry is safe if the old leader never got the request, or if the request is idempotent.
				if op == "dial" || r.Method == http.MethodPut {
					continue
				}
				return errorReply(http.StatusConflict, rebalancing)
			default:
			}
			return errorReply(http.StatusInternalServerError,
				"The request cannot be passed to the leader at %s: %v; check its rest.advertised.* and listeners.https.* settings", leader.URL, errors.Unwrap(err))
		}
	}
}

// unreachable reports whether a worker listens on another machine's loopback.
func (s *Server) unreachable(w *group.Worker) bool {
	u, err := url.Parse(w.URL)
	return err == nil && w.Machine != s.Self.Machine && isLoopback(u.Hostname())
}

// failedOp returns the network operation that failed, as net.OpError names it, or "".
func failedOp(err error) string {
	if netErr, ok := errors.AsType[*net.OpError](err); ok {
		return netErr.Op
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "read"
	}
	return ""
}

// forward sends a request to another worker, with the user's credentials and this worker's certificate. It gives up
// when leaderChanged is closed.
func (s *Server) forward(ctx context.Context, r request, leader string, leaderChanged <-chan struct{}) (reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-leaderChanged:
			cancel()
		case <-ctx.Done():
		}
	}()
	query := r.URL.Query()
	query.Set("forward", "false")
	onward, err := http.NewRequestWithContext(ctx, r.Method, leader+r.URL.EscapedPath()+"?"+query.Encode(), bytes.NewReader(r.body))
	if err != nil {
		return reply{}, err
	}
	onward.Header = http.Header{"Authorization": r.Header["Authorization"], "Content-Type": r.Header["Content-Type"]}
	response, err := s.peers.Do(onward)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPeerBytes))
	if err != nil {
		return reply{}, fmt.Errorf("read the answer: %w", err)
	}
	answer := reply{status: response.StatusCode}
	if json.Valid(body) {
		answer.body = json.RawMessage(body)
	}
	if location, err := url.Parse(response.Header.Get("Location")); err == nil {
		answer.location = location.EscapedPath()
	}
	return answer, nil
}
