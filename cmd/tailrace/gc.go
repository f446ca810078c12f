package main

import (
	"os"
	"runtime/debug"
	"sync"
)

// mirrorGCPercent is how far the heap grows between collections. By Go's default, each buffer of rows would take twice its size.
const mirrorGCPercent = 40

// tuneGCForMirror sets that for the whole process once it is to run a mirror, unless the user has set GOGC.
// A worker that runs only connectors keeps Go's default, which costs less CPU.
var tuneGCForMirror = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(mirrorGCPercent)
	}
})
