package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
)

// Chromium is a headless browser with one window, driven through WebDriver.
type Chromium struct {
	driver  *Server
	session string
}

// StartChromium starts the chromium and the chromedriver on the PATH. The browser can look up no host.
func StartChromium(ctx context.Context) (*Chromium, error) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("%w; install chromium and chromium-driver", err)
	}
	driver, err := newServer(ctx, "chromium")
	if err != nil {
		return nil, err
	}
	if err := driver.start(ctx, exec.CommandContext(ctx, "chromedriver", "--port="+strconv.Itoa(driver.port)), child.Listening(driver.port)); err != nil {
		return nil, err
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage", "--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--window-size=1280,1000", "--user-data-dir=" + filepath.Join(driver.dir, "profile"),
	}
	if os.Geteuid() == 0 { // or it does not start
		args = append(args, "--no-sandbox")
	}
	c := &Chromium{driver: driver}
	var session struct{ SessionID string }
	err = c.Command(ctx, http.MethodPost, "", map[string]any{"capabilities": map[string]any{"alwaysMatch": map[string]any{
		"goog:chromeOptions": map[string]any{"binary": browser, "args": args}, "goog:loggingPrefs": map[string]string{"browser": "WARNING"},
		"unhandledPromptBehavior": "ignore",
	}}}, &session)
	c.session = "/" + session.SessionID
	if err != nil {
		return nil, errors.Join(err, driver.Stop())
	}
	return c, nil
}

// Command sends one of the session's. The value may be nil.
func (c *Chromium) Command(ctx context.Context, method, path string, parameters, value any) error {
	var body bytes.Buffer
	if parameters != nil {
		if err := json.NewEncoder(&body).Encode(parameters); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.driver.Address+"/session"+c.session+path, &body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct{ Value json.RawMessage }
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case err != nil || response.StatusCode != http.StatusOK:
		return errors.Join(err, fmt.Errorf("%s %s: %.400s", method, path, answer.Value))
	case value == nil:
		return nil
	}
	return json.Unmarshal(answer.Value, value)
}

// Stop ends the browser and its driver.
func (c *Chromium) Stop() error {
	return errors.Join(c.Command(context.Background(), http.MethodDelete, "", nil, nil), c.driver.Stop())
}
