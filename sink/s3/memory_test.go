package s3

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// memory is a bucket whose requests can fail before or after they take effect.
type memory struct {
	mu      sync.Mutex
	objects map[string]stored
	// One request in so many fails; 0 for none.
	failures int
	random   *rand.Rand
}

type stored struct {
	content []byte
	header  http.Header
}

func (m *memory) fails() bool { return m.failures > 0 && m.random.IntN(m.failures) == 0 }

func (m *memory) Do(r *http.Request) (*http.Response, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fails() {
		return nil, errors.New("the request is lost")
	}
	name := strings.TrimPrefix(r.URL.Path, "/b/")
	object, exists := m.objects[name]
	reply := func(status int, content []byte) *http.Response {
		return &http.Response{StatusCode: status, Header: object.header.Clone(), Body: io.NopCloser(bytes.NewReader(content)), ContentLength: -1}
	}
	switch {
	case r.Method != http.MethodPut && !exists:
		return reply(http.StatusNotFound, nil), nil
	case r.Method != http.MethodPut:
		return reply(http.StatusOK, object.content), nil
	case exists && r.Header.Get("If-None-Match") == "*":
		return reply(http.StatusPreconditionFailed, []byte("<Error><Code>PreconditionFailed</Code></Error>")), nil
	}
	content, err := io.ReadAll(r.Body)
	r.Header.Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
	m.objects[name] = (stored{content, r.Header})
	if err != nil || m.fails() {
		return nil, errors.New("the reply is lost")
	}
	return reply(http.StatusOK, nil), nil
}

func (m *memory) bucket(s *Sink) *bucket {
	return &bucket{&s.bucketConfig, s3.New(s3.Options{
		BaseEndpoint: new("http://127.0.0.1"), Region: "r", UsePathStyle: true, HTTPClient: m, Retryer: aws.NopRetryer{}, DisableLogOutputChecksumValidationSkipped: true,
	})}
}

// check takes key=value pairs with spaces between, in which P. stands for the partitioners' package.
func configure(pairs string) (*Sink, *properties.Report) {
	set, report := properties.Set{}, new(properties.Report)
	for pair := range strings.FieldsSeq("s3.bucket.name=b flush.size=3 format.class=" + jsonFormat + " " + strings.ReplaceAll(pairs, "P.", partitioners)) {
		key, value, _ := strings.Cut(pair, "=")
		set[key] = value
	}
	return New(set.Section(report).Read(Class.Definitions)), report
}

func newSink(t *testing.T, pairs string) *Sink {
	t.Helper()
	s, report := configure(pairs)
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	return s
}
