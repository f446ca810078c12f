package iceberg

import (
	"encoding/json"
	"testing"
	"time"
)

func TestTheLongestPrefixChoosesTheCredentials(t *testing.T) {
	access := storageAccess{inherited: map[string]string{"s3.access-key-id": "catalog"}, receivedAt: time.UnixMilli(0)}
	must(t, json.Unmarshal([]byte(`{"config": {"s3.access-key-id": "table", "s3.session-token": "t"}, "storage-credentials": [
		{"prefix": "s3://b/t/data", "config": {"s3.access-key-id": "data", "s3.session-token-expires-at-ms": "7"}},
		{"prefix": "s3://b", "config": {"s3.access-key-id": "bucket", "expiration-time": "8"}}]}`), &access))
	for url, want := range map[string]struct {
		key       string
		expiresMs int64
	}{"s3://b/t/data/f": {"data", 7}, "s3://b/t/metadata/f": {"bucket", 8}, "s3://other/t/data/f": {"table", assumedLifetime.Milliseconds()}} {
		if keys := access.keysFor(url); keys.AccessKeyID != want.key || !keys.CanExpire || keys.Expires.UnixMilli() != want.expiresMs {
			t.Errorf("%s gets %+v", url, keys)
		}
	}
}
