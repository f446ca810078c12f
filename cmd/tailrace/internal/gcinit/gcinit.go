// Package gcinit keeps the garbage collector off while packages are initialised. Iceberg's library parses its function
// catalogue then, and collecting during that doubles the time that every command takes to start.
//
// The package imports next to nothing, so Go initialises it early.
package gcinit

import "runtime/debug"

var percent = debug.SetGCPercent(-1)

// Done turns the garbage collector back on. It is the first thing that main calls.
func Done() { debug.SetGCPercent(percent) }
