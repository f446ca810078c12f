package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func addDeleteHistory(cmd *cobra.Command, confirmed *bool) {
	cmd.Flags().BoolVar(confirmed, "delete-history", false, "confirm a shorter --changes-retention or the end of --soft-delete, which delete history (without it, a terminal prompts)")
}

// withConfirmation calls act. If act fails because it would delete history, and there is a terminal, it asks the user,
// and after a yes calls act again.
func withConfirmation(cmd *cobra.Command, confirmed *bool, act func() error) error {
	err := act()
	history, unconfirmed := errors.AsType[mirror.HistoryError](err)
	if !unconfirmed || !isTerminal(cmd.InOrStdin()) || !isTerminal(cmd.ErrOrStderr()) {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s.\nDelete that history? [y/N] ", history.Consequence)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // The end of the input counts as a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
	case said := <-answer:
		*confirmed = said == "y" || said == "yes"
	}
	if !*confirmed {
		return err
	}
	return act()
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
