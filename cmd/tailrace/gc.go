package main

import (
	"os"
	"runtime/debug"
	"sync"
)

// mirrorGCPercent is how far the heap grows between collections. With Go's default, each buffer of rows would take
// twice its size.
const mirrorGCPercent = 40

// tuneGCForMirror sets mirrorGCPercent for the whole process when the process is about to run a mirror, unless the user
// has set GOGC. A worker that runs only connectors keeps Go's default, which costs less CPU.
var tuneGCForMirror = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(mirrorGCPercent)
	}
})
