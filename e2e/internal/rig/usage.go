package rig

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// PeakMiBOf returns the peak resident memory of a process that is running, on
// Linux. The figure that wait gives can be the parent's, from before exec.
func PeakMiBOf(t testing.TB, pid int) (peak float64) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(line, &peak)
	must(t, err)
	return peak / 1024
}

// CPUOf returns the processor time of such a process so far.
func CPUOf(t testing.TB, pid int) (spent time.Duration) {
	t.Helper()
	const userField, tick = 11, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(t, err)
	_, fields, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(fields)[userField : userField+2] {
		ticks, err := strconv.Atoi(field)
		must(t, err)
		spent += time.Duration(ticks) * tick
	}
	return spent
}

// Usage waits for the process to succeed. It returns its processor time, and its peak resident memory in MB up to its exit.
func (p *Process) Usage() (cpu time.Duration, peak float64) {
	p.t.Helper()
	p.Wait().MustSucceed(p.t)
	return p.CPU(), float64(p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}
