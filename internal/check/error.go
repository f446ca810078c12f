package check

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a problem together with its fix. Its message has both, so a caller
// that only prints it loses nothing, and Split gives them back apart.
type Error struct {
	Problem string
	// Fix says what the user can do. If there is a Statement, Fix has %s where that goes.
	Fix string
	// Statement is SQL that the user can run as it is.
	Statement string
	// Tolerable is set if the work can continue in spite of the problem.
	Tolerable bool

	cause error
}

// RunStatement is the Fix of an Error whose Statement needs no explanation.
const RunStatement = "run %s"

// Errorf describes a problem as fmt.Errorf does, and wraps the same errors.
func Errorf(format string, args ...any) Error {
	cause := fmt.Errorf(format, args...)
	return Error{Problem: cause.Error(), cause: cause}
}

// WithFix returns the problem with its fix.
func (e Error) WithFix(format string, args ...any) error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

// WithFix wraps an error in one that has a fix.
func WithFix(err error, format string, args ...any) error {
	return Errorf("%w", err).WithFix(format, args...)
}

func (e Error) Error() string { return e.Problem + e.suffix() }
func (e Error) Unwrap() error { return e.cause }

// Advice returns the Fix with the Statement in its place.
func (e Error) Advice() string {
	if e.Statement == "" {
		return e.Fix
	}
	return strings.Replace(e.Fix, "%s", e.Statement, 1)
}

// suffix returns the part of the message that gives the fix.
func (e Error) suffix() string {
	if e.Fix == "" {
		return ""
	}
	return "; " + e.Advice()
}

// Split returns the problem and the fix of any error. The Problem keeps the
// context that callers have added. An error has no Fix unless its message
// still ends with that of the Error that it wraps.
func Split(err error) Error {
	e, _ := errors.AsType[Error](err)
	problem, endsWithFix := strings.CutSuffix(err.Error(), e.suffix())
	if !endsWithFix {
		e.Fix, e.Statement = "", ""
	}
	e.Problem, e.cause = problem, fmt.Errorf("%w", err)
	return e
}

// Tolerate marks an error as Tolerable, so that a check reports it as a warning.
func Tolerate(err error) error {
	e := Split(err)
	e.Tolerable = true
	return e
}
