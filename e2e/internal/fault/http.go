package fault

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

// httpDialogue passes messages on byte for byte, so that their signatures hold.
type httpDialogue struct {
	pointOf func(*http.Request) Point
	asked   atomic.Pointer[http.Request]
}

// Neither side sends a message before the last one has been answered, so all that is read belongs to one.
func (d *httpDialogue) request(from *bufio.Reader) ([]byte, Point, error) {
	var raw bytes.Buffer
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(from, &raw)))
	if err != nil {
		return nil, "", err
	}
	_, err = io.Copy(io.Discard, request.Body)
	d.asked.Store(request)
	return raw.Bytes(), d.pointOf(request), err
}

func (d *httpDialogue) reply(from *bufio.Reader) ([]byte, Point, error) {
	if _, err := from.Peek(1); err != nil {
		return nil, "", err
	}
	var raw bytes.Buffer
	for request, messages := d.asked.Load(), bufio.NewReader(io.TeeReader(from, &raw)); ; {
		response, err := http.ReadResponse(messages, request)
		if err != nil || request == nil {
			return raw.Bytes(), "", err
		}
		_, err = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusContinue {
			return raw.Bytes(), d.pointOf(request), err
		}
	}
}

func httpReply(status int, contentType, body string) []byte {
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), contentType, len(body), body)
}
