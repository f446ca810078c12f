package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
	"unsafe"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	open := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	keyboard = open("/dev/ptmx")
	var number uint32 // While it is 0, it unlocks the other end.
	for _, request := range []uintptr{syscall.TIOCSPTLCK, syscall.TIOCGPTN} {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, keyboard.Fd(), request, uintptr(unsafe.Pointer(&number))); errno != 0 {
			t.Fatal(errno)
		}
	}
	return keyboard, open(fmt.Sprint("/dev/pts/", number))
}

func TestOnlyAYesAtATerminalDeletesHistory(t *testing.T) {
	for typed, want := range map[string]bool{"y\n": true, "Yes\n": true, "\n": false, "no\n": false, "\x04": false} {
		keyboard, terminal := openTerminal(t)
		cmd := &cobra.Command{}
		cmd.SetContext(t.Context())
		cmd.SetIn(terminal)
		cmd.SetErr(terminal)
		if _, err := keyboard.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		var confirmed, deleted bool
		err := withConfirmation(cmd, &confirmed, func() error {
			if !confirmed {
				return failed(mirror.HistoryError{Consequence: "that deletes history", Fix: "confirm it"})
			}
			deleted = true
			return nil
		})
		if _, unconfirmed := errors.AsType[mirror.HistoryError](err); deleted != want || unconfirmed == want {
			t.Errorf("%q gives deleted=%t, %v", typed, deleted, err)
		}
	}
}
