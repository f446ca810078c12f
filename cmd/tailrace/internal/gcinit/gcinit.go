// Package gcinit keeps the collector off while packages are initialised.
// Iceberg's library parses its function catalogue then, and collecting behind
// that doubles the time that every command takes to start.
//
// It imports next to nothing, which is what has it initialised early.
package gcinit

import "runtime/debug"

var percent = debug.SetGCPercent(-1)

// Done puts the collector back as it was. It is the first thing that main does.
func Done() { debug.SetGCPercent(percent) }
