package awsauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// failure is an error about the credentials. The SDK repeats a request that ends in a transient one.
type failure struct{ error }

func (f failure) Unwrap() error        { return f.error }
func (f failure) RetryableError() bool { return retry.IsTransient(f.error) }

// Failure returns the reason why a request had no valid credentials, or nil if it failed for another reason. The result
// has its fix, and is marked by retry.Transient if another attempt may succeed.
func Failure(err error) error {
	f, _ := errors.AsType[failure](err)
	return f.error
}

// answered holds the names of the providers that have given this process credentials. An instance's metadata service
// and a credential_process fail in the same way when they are down as when they are absent or wrong, so their failure
// counts as an outage only if they have answered before.
var answered sync.Map

// explain says why a provider gave no credentials. It leaves out what AWS or a credential_process has written, which
// may quote a secret.
func (o Options) explain(err error) error {
	if _, explained := errors.AsType[check.Error](err); explained || retry.IsTransient(err) {
		return err
	}
	operation, _ := errors.AsType[*smithy.OperationError](err)
	if operation != nil && operation.Service() == "ec2imds" {
		return o.explainLocal(ec2rolecreds.ProviderName, "found no AWS credentials")
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return o.explainLocal(processcreds.ProviderName, "the profile's credential_process gives no AWS credentials")
	}
	if untrusted := Untrusted(err); untrusted != nil {
		return retry.Transient(fmt.Errorf("AWS gives no credentials: %w", untrusted))
	}
	passing := isPassing(err)
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		if err = errors.New(refusal.ErrorCode()); operation != nil {
			err = fmt.Errorf("%s answers %s with %w", operation.Service(), operation.Operation(), err)
		}
	}
	if passing {
		return retry.Transient(fmt.Errorf("AWS gives no credentials for now: %w", err))
	}
	return check.Errorf("AWS gives no credentials: %w", err).WithFix("%s", o.Fix)
}

func (o Options) explainLocal(provider, problem string) error {
	err := check.Errorf("%s", problem).WithFix("%s", o.Fix)
	if _, ok := answered.Load(provider); ok {
		return retry.Transient(err)
	}
	return err
}

// Untrusted returns an error with its fix if a request has failed on the endpoint's certificate, and otherwise nil.
func Untrusted(err error) error {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return nil
	}
	return check.Errorf("the endpoint's certificate is not trusted: %w", failed.Err).
		WithFix("check the endpoint, and for a private authority, set AWS_CA_BUNDLE to a file with its certificate")
}

func isPassing(err error) bool {
	_, unanswered := errors.AsType[*net.OpError](err)
	return unanswered || errors.Is(err, context.DeadlineExceeded) || errorCode(err) == "IDPCommunicationError" ||
		awsretry.IsErrorRetryables(awsretry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

func errorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}
