package driver

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A TablesFunc reads the source's tables, for a plan that turns out to need them.
type TablesFunc func(context.Context) ([]*envelope.Table, error)

// Planner is a Storage that can print the SQL which its first run sends to a cloud warehouse.
type Planner interface {
	// Plan changes nothing, and needs no account.
	Plan(context.Context, Account, TablesFunc) (statements []string, err error)
}

// Account names what a plan uses in a warehouse's account. With no Warehouse, its tasks are serverless.
type Account struct{ Database, Warehouse, Integration string }

// SetupPlanner is a Storage that administrators have to set up once.
type SetupPlanner interface {
	// Setup returns the SQL to run in the warehouse, and the documents that go with it. It changes nothing.
	Setup(context.Context, CloudIDs, TablesFunc) (statements []string, documents []Document, err error)
}

// CloudIDs are the identifiers that AWS and the warehouse reveal only once their objects exist. An empty identifier is
// printed as a placeholder.
type CloudIDs struct {
	ReaderRole, UserARN, ExternalID, Channel string
	// AnalystRole names the warehouse's role that may read the mirror, and has a default.
	AnalystRole string
}

// Document is a part of a setup that is applied by itself, such as a policy for AWS.
type Document struct{ Name, Purpose, Text string }
