//go:build !linux

package pg

import "github.com/jackc/pgx/v5/pgconn"

// setTCPUserTimeout leaves a dead connection to the system's own timeouts.
func setTCPUserTimeout(*pgconn.Config) {}
