package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

var (
	// ErrRefused matches an error that concerns one subject or one schema, whereas the registry may take others.
	ErrRefused = errors.New("the schema registry refuses the schema")
	// ErrIncompatible matches the refusal of a schema that does not fit its subject's earlier ones.
	ErrIncompatible = fmt.Errorf("%w as incompatible", ErrRefused)
	// ErrInvalid matches the refusal of a schema that the registry cannot parse.
	ErrInvalid = fmt.Errorf("%w as invalid", ErrRefused)
)

// refusal marks an error with its kind, and keeps its message.
type refusal struct {
	error
	kind error
}

func (r refusal) Unwrap() []error { return []error{r.error, r.kind} }

// explain turns a registry's error response into a problem and its fix.
func (c *Client) explain(ctx context.Context, err error, subject, schema string) error {
	response, rejected := errors.AsType[*sr.ResponseError](err)
	if !rejected {
		return fmt.Errorf("subject %s: %w", subject, err)
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// The body is left out, since a proxy may repeat the credentials in it.
		err = check.Errorf("the schema registry denies access to subject %s (HTTP %d)", subject, status).
			WithFix("check the credentials and what they permit")
		if status == http.StatusUnauthorized {
			return err
		}
		return refusal{err, ErrRefused}
	case status == http.StatusConflict:
		return refusal{check.Errorf("the schema registry finds the new schema of subject %s incompatible%s", subject, c.changesSinceLatest(ctx, subject, schema)).
			WithFix("undo the change, or relax the subject's compatibility level (%s)", summary(err)), ErrIncompatible}
	case response.ErrorCode == sr.ErrSubjectNotFound.Code || response.ErrorCode == sr.ErrSchemaNotFound.Code:
		return check.Errorf("the schema registry lacks this schema under subject %s%s", subject, c.changesSinceLatest(ctx, subject, schema)).
			WithFix("register it, or set auto.register.schemas=true: %s", schema)
	case isInvalid(err):
		return refusal{check.Errorf("the schema registry finds the schema of subject %s invalid (%s)", subject, summary(err)).
			WithFix("if a name is the cause, set schema.name.adjustment.mode and field.name.adjustment.mode to avro on the connector"), ErrInvalid}
	default:
		err = fmt.Errorf("the schema registry refuses subject %s: %s", subject, summary(err))
		if status == http.StatusUnprocessableEntity || status == http.StatusRequestEntityTooLarge {
			return refusal{err, ErrRefused}
		}
		return err
	}
}

// isInvalid reports whether a registry has answered that a schema is invalid. Redpanda's code for that is the plain HTTP
// status.
func isInvalid(err error) bool {
	response, ok := errors.AsType[*sr.ResponseError](err)
	return ok && (response.ErrorCode == sr.ErrInvalidSchema.Code || response.ErrorCode == http.StatusUnprocessableEntity)
}

// changesSinceLatest returns a clause that lists the fields that differ, or "" if it cannot tell.
func (c *Client) changesSinceLatest(ctx context.Context, subject, schema string) string {
	var latest sr.SubjectSchema
	err := c.ask(ctx, func(server *sr.Client) (err error) {
		latest, err = server.SchemaByVersion(ctx, subject, -1)
		return err
	})
	if err != nil {
		return ""
	}
	changes := changedFields(latest.Schema.Schema, schema)
	if len(changes) == 0 {
		return ""
	}
	return fmt.Sprintf(": since version %d, %s", latest.Version, strings.Join(changes, ", "))
}

// summary describes a failed request. It quotes a registry's own message, but never a page that a proxy has served.
func summary(err error) string {
	response, ok := errors.AsType[*sr.ResponseError](err)
	switch {
	case !ok:
		return err.Error()
	case response.ErrorCode == 0:
		return fmt.Sprintf("HTTP %d from %s", response.StatusCode, response.URL)
	default:
		return fmt.Sprintf("error %d: %.600s", response.ErrorCode, response.Message)
	}
}
