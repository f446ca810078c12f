package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// metadataTimeout bounds a request that carries no content.
const metadataTimeout = time.Minute

// A bucket is a connection to the S3 bucket that a sink writes to.
type bucket struct {
	*bucketConfig
	client *s3.Client
}

// An object describes what was found in the bucket under a name.
type object struct {
	name     string
	modified time.Time
	// extent is nil unless Tailrace wrote the object.
	extent *extent
}

// An extent says which records an object holds. It is kept in the object's metadata.
type extent struct {
	last, count                 int64
	firstChecksum, lastChecksum uint32
}

const extentKey, extentForm = "tailrace", "1 last=%d count=%d crc=%08x-%08x"

func (b *bucket) location(name string) objectstore.Location {
	return objectstore.Location{Bucket: b.bucket, Path: name}
}

// create stores an object, unless the name is taken, in which case it returns the existing object. Checking first saves
// an upload, and protects a store that ignores If-None-Match.
func (b *bucket) create(ctx context.Context, name string, rows span, encode func() (*spool.Buffer, error)) (*object, error) {
	found, err := b.find(ctx, name)
	// Without s3:ListBucket, S3 does not say that an object is missing.
	if !slices.Contains([]string{"NotFound", "NoSuchKey", "Forbidden", "AccessDenied"}, objectstore.ErrorCode(err)) {
		return found, b.explain("inspect", name, err)
	}
	content, err := encode()
	defer content.Release()
	if err != nil {
		return nil, err
	}
	in := b.template
	in.Key, in.Body, in.IfNoneMatch = &name, content.Section(0, content.Size()), aws.String("*")
	in.Metadata = map[string]string{extentKey: fmt.Sprintf(extentForm, rows.last.offset, rows.count, rows.first.checksum, rows.last.checksum)}
	if tags := maps.Clone(b.tags); tags != nil {
		tags.Set("startOffset", strconv.FormatInt(rows.first.offset, 10))
		tags.Set("endOffset", strconv.FormatInt(rows.last.offset, 10))
		tags.Set("recordCount", strconv.FormatInt(rows.count, 10))
		in.Tagging = new(strings.ReplaceAll(tags.Encode(), "+", "%20"))
	}
	if _, err = b.client.PutObject(ctx, &in); objectstore.ErrorCode(err) != "PreconditionFailed" {
		return nil, b.explain("write", name, err)
	}
	found, err = b.find(ctx, name)
	return found, b.explain("inspect", name, err)
}

func (b *bucket) find(ctx context.Context, name string) (*object, error) {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	t := &b.template
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{
		Bucket: t.Bucket, Key: &name,
		SSECustomerAlgorithm: t.SSECustomerAlgorithm, SSECustomerKey: t.SSECustomerKey, SSECustomerKeyMD5: t.SSECustomerKeyMD5,
	})
	if err == nil {
		return describe(name, head.LastModified, head.Metadata)
	}
	if objectstore.ErrorCode(err) != "BadRequest" {
		return nil, err
	}
	// The answer to a HEAD has no body, so it does not say what is wrong. The answer to a GET does, and if the
	// credentials have expired, the client then renews them.
	out, err := b.get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer out.Body.Close()
	return describe(name, out.LastModified, out.Metadata)
}

func describe(name string, modified *time.Time, metadata map[string]string) (*object, error) {
	found := &object{name: name, modified: aws.ToTime(modified)}
	if text, ours := metadata[extentKey]; ours {
		e := new(extent)
		if _, err := fmt.Sscanf(text, extentForm, &e.last, &e.count, &e.firstChecksum, &e.lastChecksum); err != nil {
			return nil, check.Errorf("a later release has written it").WithFix("upgrade Tailrace")
		}
		found.extent = e
	}
	return found, nil
}

func (b *bucket) get(ctx context.Context, name string) (*s3.GetObjectOutput, error) {
	t := &b.template
	return b.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: t.Bucket, Key: &name,
		SSECustomerAlgorithm: t.SSECustomerAlgorithm, SSECustomerKey: t.SSECustomerKey, SSECustomerKeyMD5: t.SSECustomerKeyMD5,
	})
}

func (b *bucket) read(ctx context.Context, name string, to io.Writer) error {
	out, err := b.get(ctx, name)
	if err == nil {
		defer out.Body.Close()
		_, err = io.Copy(to, out.Body)
	}
	return b.explain("read", name, err)
}

func (b *bucket) explain(action, name string, err error) error {
	if transient := objectstore.Unavailable(action, b.location(name), err); err == nil || transient != nil {
		return transient
	}
	if failure := awsauth.Failure(err); failure != nil {
		return fmt.Errorf("%s %s: %w", action, b.location(name), failure)
	}
	switch code := objectstore.ErrorCode(err); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w to %s %s: %w", objectstore.ErrUnavailable, action, b.location(name), err)
	case code == "NoSuchBucket":
		return check.Errorf("bucket %s does not exist", b.bucket).WithFix("create it, or correct s3.bucket.name")
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "InvalidToken":
		return check.Errorf("S3 rejects the credentials (%s)", code).
			WithFix("check aws.access.key.id and aws.secret.access.key, or the worker's environment")
	case code == "AccessDenied", code == "Forbidden":
		return check.Errorf("S3 denied permission to %s %s", action, b.location(name)).
			WithFix("allow s3:PutObject and s3:GetObject there, and check the settings for encryption, ACL and tags")
	case code == "PermanentRedirect", code == "AuthorizationHeaderMalformed":
		return check.Errorf("bucket %s is in another region", b.bucket).WithFix("correct s3.region")
	default:
		return fmt.Errorf("%s %s: %w", action, b.location(name), err)
	}
}
