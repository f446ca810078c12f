package peer

import (
	"context"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

const minioVersion = "2025.01.20.14.49.07"

// The S3 server has this bucket, and takes these static keys. It has one key to encrypt with.
const (
	Bucket    = "stage"
	AccessKey = "tailrace"
	SecretKey = "tailrace-secret"
	KeyID     = "tailrace-key"
)

// StartS3 starts MinIO.
func StartS3(ctx context.Context) (*Server, error) {
	bin, err := toolcache.Conda(ctx, "minio-server", minioVersion)
	if err != nil {
		return nil, err
	}
	s, err := newServer(ctx, "minio")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "minio"), "server", filepath.Join(s.dir, "data"),
		"--address", s.Address, "--certs-dir", filepath.Join(s.dir, "certs"))
	cmd.Env = append(os.Environ(), "MINIO_ROOT_USER="+AccessKey, "MINIO_ROOT_PASSWORD="+SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		"MINIO_KMS_SECRET_KEY="+KeyID+":"+base64.StdEncoding.EncodeToString(make([]byte, 32)))
	return s, s.start(ctx, cmd, func(ctx context.Context) error {
		_, err := S3Client(s.Address).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Bucket)})
		return err
	})
}

// S3Client returns a client of the server at an address.
func S3Client(address string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""), DisableLogOutputChecksumValidationSkipped: true,
	})
}
