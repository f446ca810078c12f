package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tailrace-cdc/tailrace/internal/awsauth"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// requestTimeout leaves time for the largest object on a slow link.
const requestTimeout = 15 * time.Minute

// bucketConfig holds the settings of the bucket.
type bucketConfig struct {
	bucket string
	client objectstore.S3Config
	// template has the settings that every new object gets.
	template s3.PutObjectInput
	// tags is nil if objects get none.
	tags url.Values
}

func readBucketConfig(v properties.Values) bucketConfig {
	s := bucketConfig{bucket: v.Text("s3.bucket.name"), client: objectstore.S3Config{
		AWS: readAWS(v), Endpoint: v.Text("store.url"), VirtualHosts: !v.Bool("s3.path.style.access.enabled"),
	}}
	if strings.ContainsAny(s.bucket, "/ ") && !strings.HasPrefix(s.bucket, "arn:") {
		v.Fail("s3.bucket.name", "takes the bucket's name alone").WithFix("put a prefix in topics.dir")
	}
	if s.client.Endpoint != "" && !strings.Contains(s.client.Endpoint, "://") {
		s.client.Endpoint = "https://" + s.client.Endpoint
	}
	if u, err := url.Parse(s.client.Endpoint); s.client.Endpoint != "" &&
		(err != nil || u.User != nil || u.Host == "" || !strings.HasPrefix(u.Scheme, "http")) {
		v.Fail("store.url", "is not of the form http[s]://HOST[:PORT]")
	}
	s.template = readEncryption(v)
	s.template.Bucket, s.template.ACL = &s.bucket, types.ObjectCannedACL(v.Text("s3.acl.canned"))
	if v.Bool("s3.object.tagging") {
		s.tags = url.Values{}
		for _, pair := range v.List("s3.object.tagging.key.value.pairs") {
			name, value, ok := strings.Cut(pair, ":")
			s.tags.Set(name, value)
			if !ok {
				v.Fail("s3.object.tagging.key.value.pairs", "has the item %.80q", pair).WithFix("write KEY:VALUE")
			}
		}
	}
	return s
}

func readEncryption(v properties.Values) (in s3.PutObjectInput) {
	algorithm, keyID, own := v.Text("s3.ssea.name"), v.Text("s3.sse.kms.key.id"), strings.TrimSpace(v.Text("s3.sse.customer.key"))
	key, err := base64.StdEncoding.DecodeString(own)
	switch {
	case own != "" && (algorithm != "AES256" || keyID != ""):
		v.Fail("s3.sse.customer.key", "needs s3.ssea.name=AES256, and no s3.sse.kms.key.id").WithFix("change those, or remove it")
	case own != "" && (err != nil || len(key) != 32):
		v.Fail("s3.sse.customer.key", "is not 32 bytes in base64")
	case own != "":
		digest := md5.Sum(key)
		in.SSECustomerAlgorithm, in.SSECustomerKey, in.SSECustomerKeyMD5 = &algorithm, &own, new(base64.StdEncoding.EncodeToString(digest[:]))
	case keyID != "" && algorithm == "AES256":
		v.Fail("s3.sse.kms.key.id", "needs s3.ssea.name=aws:kms").WithFix("set that, or remove it")
	case keyID != "":
		in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryption(cmp.Or(algorithm, "aws:kms")), &keyID
	default:
		in.ServerSideEncryption = types.ServerSideEncryption(algorithm)
	}
	return in
}

func readAWS(v properties.Values) awsauth.Options {
	id, secret, class := v.Text("aws.access.key.id"), strings.TrimSpace(v.Text("aws.secret.access.key")), v.Text("s3.credentials.provider.class")
	switch {
	case (id == "") != (secret == ""):
		v.Fail("aws.secret.access.key", "goes with aws.access.key.id").WithFix("set both, or neither")
	case class == roleProvider && v.Text(rolePrefix+"arn") == "":
		v.Fail(rolePrefix+"arn", "is required with AwsAssumeRoleCredentialsProvider").WithFix("set it")
	case class != "" && class != roleProvider &&
		!strings.HasPrefix(class, "com.amazonaws.auth.") && !strings.HasPrefix(class, "software.amazon.awssdk.auth."):
		v.Fail("s3.credentials.provider.class", "is not supported, and Java classes cannot be loaded").
			WithFix("remove it to use the environment's credentials, or choose %s", roleProvider)
	}
	o := awsauth.Options{
		Region: v.Text("s3.region"), Timeout: requestTimeout,
		Fix: "set aws.access.key.id and aws.secret.access.key, or give the worker credentials or a role, and check the role to assume",
	}
	if id != "" {
		o.Credentials = credentials.NewStaticCredentialsProvider(id, secret, "")
	}
	if class == roleProvider {
		o.Role = awsauth.Role{
			ARN: v.Text(rolePrefix + "arn"), SessionName: v.Text(rolePrefix + "session.name"),
			ExternalID: strings.TrimSpace(v.Text(rolePrefix + "external.id")),
		}
	}
	return o
}

// open checks that the bucket exists, and writes nothing. It accepts a denied listing, since a sink that may not list
// the bucket can still write to it.
func (s *bucketConfig) open(ctx context.Context) (*bucket, error) {
	client, err := objectstore.NewS3Client(ctx, s.client)
	if err != nil {
		return nil, err
	}
	b := &bucket{s, client}
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	_, err = client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &s.bucket, MaxKeys: aws.Int32(1)},
		func(o *s3.Options) { o.RetryMaxAttempts = 2 })
	if objectstore.ErrorCode(err) == "AccessDenied" {
		err = nil
	}
	return b, b.explain("list", "", err)
}
