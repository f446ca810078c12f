// Package postgres tests what mirrors and connectors alike do to a Postgres server, and what they
// survive from it: locks, column grants, replication slots, poolers, standbys, failovers and currencies.
package postgres

import (
	"os"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
