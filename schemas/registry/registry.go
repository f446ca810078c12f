// Package registry is the client of a schema registry that has Confluent's API. It registers Avro schemas, and looks up
// schemas and their IDs.
//
// Its Go API is not promised.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/internal/safeurl"
)

// ErrUnavailable marks a transient failure: no server could be reached, or every server was overloaded or broken.
var ErrUnavailable = retry.Transient(errors.New("the schema registry is unavailable"))

// Config says how to reach a registry. No error repeats its credentials.
type Config struct {
	// URLs are tried in turn. One may hold a user and a password for basic authentication.
	URLs []string
	// Header is sent with every request. An Authorization header overrides the credentials in the URLs.
	Header http.Header
	// TLS is nil for the system's roots and no client certificate.
	TLS *tls.Config
	// Timeout bounds each request. Zero means one minute.
	Timeout time.Duration
	// Normalize makes the registry ignore the order of a schema's properties.
	Normalize bool
}

// Client talks to one registry. It caches nothing, and is safe for concurrent use.
type Client struct {
	servers   []*sr.Client
	urls      []string     // the servers' URLs, without credentials
	preferred atomic.Int32 // the server that answered last
	params    []sr.Param
}

// New validates a Config and returns a client. It does not contact the registry.
func New(config Config) (*Client, error) {
	if len(config.URLs) == 0 {
		return nil, errors.New("no URL is given")
	}
	web := &http.Client{
		Timeout:   cmp.Or(config.Timeout, time.Minute),
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS, IdleConnTimeout: time.Minute},
	}
	c := &Client{}
	if config.Normalize {
		c.params = []sr.Param{sr.Normalize}
	}
	for i, address := range config.URLs {
		u, err := safeurl.Parse(address)
		if err != nil {
			return nil, fmt.Errorf("URL %d %w", i+1, err)
		}
		authenticate := authenticator(u.User, config.Header)
		u.User = nil
		server, err := sr.NewClient(sr.URLs(u.String()), sr.HTTPClient(web), sr.UserAgent("tailrace"), sr.PreReq(authenticate))
		if err != nil {
			return nil, err
		}
		c.servers, c.urls = append(c.servers, server), append(c.urls, u.String())
	}
	return c, nil
}

// String returns the registry's URLs, without credentials.
func (c *Client) String() string { return strings.Join(c.urls, ",") }

func authenticator(user *url.Userinfo, header http.Header) func(*http.Request) error {
	return func(r *http.Request) error {
		if user != nil {
			password, _ := user.Password()
			r.SetBasicAuth(user.Username(), password)
		}
		maps.Copy(r.Header, header)
		return nil
	}
}

// Register returns a schema's ID, and adds the schema to the subject if the subject lacks it.
func (c *Client) Register(ctx context.Context, subject, schema string) (int, error) {
	return c.findID(ctx, subject, schema, func(ctx context.Context, server *sr.Client) (int, error) {
		id, err := server.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1)
		// Apicurio takes the quotes off a default of "{}", and then rejects it. An escape hides it, and changes no value.
		if escaped := strings.ReplaceAll(schema, `":"{}"`, `":"\u007b}"`); escaped != schema && isInvalid(err) {
			return server.RegisterSchema(ctx, subject, sr.Schema{Schema: escaped}, -1, -1)
		}
		return id, err
	})
}

// Lookup returns the ID of a schema that the subject already has.
func (c *Client) Lookup(ctx context.Context, subject, schema string) (int, error) {
	return c.findID(ctx, subject, schema, func(ctx context.Context, server *sr.Client) (int, error) {
		found, err := server.LookupSchema(ctx, subject, sr.Schema{Schema: schema})
		return found.ID, err
	})
}

// ErrUnknownID means that the registry has no Avro schema with the requested ID.
var ErrUnknownID = check.Errorf("the schema registry has no such Avro schema").WithFix("check that it is the one that the producer uses")

// StatusError is the HTTP status with which a server has rejected the request for a schema. It leaves out the body of
// the response, since a proxy may repeat the credentials there.
type StatusError struct{ ID, StatusCode int }

func (e StatusError) Error() string {
	return fmt.Sprintf("the schema registry refuses schema %d with HTTP %d", e.ID, e.StatusCode)
}

// Schema returns the text of the Avro schema that has an ID. Where the server has answered, the error wraps
// ErrUnknownID, a StatusError or ErrUnavailable.
func (c *Client) Schema(ctx context.Context, id int) (string, error) {
	var found sr.Schema
	err := c.ask(ctx, func(server *sr.Client) (err error) {
		found, err = server.SchemaByID(ctx, id)
		return err
	})
	switch response, rejected := errors.AsType[*sr.ResponseError](err); {
	case rejected && response.ErrorCode == sr.ErrSchemaNotFound.Code, err == nil && found.Type != sr.TypeAvro:
		return "", fmt.Errorf("schema %d: %w", id, ErrUnknownID)
	case rejected:
		return "", check.WithFix(StatusError{id, response.StatusCode}, "check its URL and the credentials")
	default:
		return found.Schema, err
	}
}

func (c *Client) findID(ctx context.Context, subject, schema string, request func(context.Context, *sr.Client) (int, error)) (id int, err error) {
	err = c.ask(ctx, func(server *sr.Client) (err error) {
		id, err = request(sr.WithParams(ctx, c.params...), server)
		return err
	})
	if err == nil && id <= 0 {
		err = check.Errorf("the answer holds no schema id").WithFix("check that the URL is a schema registry's")
	}
	if err != nil {
		return 0, c.explain(ctx, err, subject, schema)
	}
	return id, nil
}

// ask sends a request to one server after another, until one succeeds or fails permanently.
func (c *Client) ask(ctx context.Context, request func(*sr.Client) error) (err error) {
	first := int(c.preferred.Load())
	for n := range c.servers {
		i := (first + n) % len(c.servers)
		if err = request(c.servers[i]); err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !isTransient(err) {
			c.preferred.Store(int32(i))
			return err
		}
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, summary(err))
}

func isTransient(err error) bool {
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		return response.StatusCode >= http.StatusInternalServerError ||
			response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusRequestTimeout
	}
	_, network := errors.AsType[net.Error](err)
	return (network || errors.Is(err, io.ErrUnexpectedEOF)) && !isTLSRejection(err)
}

// isTLSRejection reports whether either side rejected the other's certificate or protocol.
func isTLSRejection(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	return untrusted || alert != nil && alert.Op == "remote error" || errors.Is(err, http.ErrSchemeMismatch)
}
