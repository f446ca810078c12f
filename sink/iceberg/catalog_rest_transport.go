package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// restTransport shows what iceberg-go's client keeps to itself: the status of a response, the storage access in its body,
// and whether an OAuth token was refused or its server was down.
type restTransport struct {
	http.RoundTripper
	// tokenOutage is the failure of the last request for a token, or nil if its server was up.
	tokenOutage atomic.Pointer[error]
}

// A restResponse receives the response to the requests of one context.
type restResponse struct {
	status int
	// body, unless it is nil, is what the JSON of a successful response is decoded into.
	body any
}

type restResponseKey struct{}

// observe returns a context for one call to a REST catalog, which ends after catalogTimeout.
func observe(ctx context.Context, body any) (context.Context, *restResponse, context.CancelFunc) {
	response := &restResponse{body: body}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, restResponseKey{}, response), catalogTimeout)
	return ctx, response, cancel
}

func (t *restTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	observed, _ := request.Context().Value(restResponseKey{}).(*restResponse)
	if observed == nil { // The client asks for a token in a context of its own.
		t.tokenOutage.Store(outageOf(response, err))
	}
	if observed == nil || err != nil {
		return response, err
	}
	if observed.status = response.StatusCode; observed.body == nil || observed.status != http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	_ = json.Unmarshal(content, observed.body) // The client reports a malformed response.
	buffered := *response
	buffered.Body = io.NopCloser(bytes.NewReader(content))
	return &buffered, nil
}

func outageOf(response *http.Response, err error) *error {
	switch {
	case err != nil:
		return &err
	case response.StatusCode >= http.StatusInternalServerError, response.StatusCode == http.StatusTooManyRequests:
		return new(errors.New("its OAuth server answers " + response.Status))
	default:
		return nil
	}
}
