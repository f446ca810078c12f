package rig

import (
	"context"
	"flag"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// Remote puts the shared Postgres and MySQL on a host of their own, as production has them.
var Remote = flag.Bool("remote", false, "put the shared databases in a network namespace behind a veth, which needs root")

var roundTrip = flag.Duration("round-trip", 0, "what to add to the round trip to that namespace")

var remoteHost = shared(func(testing.TB) (*peer.Host, func() error, error) {
	host, err := peer.StartHost(context.Background(), *roundTrip)
	return host, func() error { return nil }, err
})

// onDatabaseHost calls start where the shared databases run, with the address that they listen on.
func onDatabaseHost(t testing.TB, start func(ip string) error) error {
	if !*Remote {
		return start("127.0.0.1")
	}
	host := remoteHost(t)
	return host.Run(func() error { return start(host.IP) })
}
