//go:build !linux

package peer

import (
	"context"
	"errors"
	"time"
)

var errNoNamespaces = errors.New("a database on a host of its own needs Linux's network namespaces")

// Host stands for another machine, on Linux only.
type Host struct{ IP string }

// StartHost fails.
func StartHost(context.Context, time.Duration) (*Host, error) { return nil, errNoNamespaces }

// Run fails.
func (*Host) Run(func() error) error { return errNoNamespaces }
