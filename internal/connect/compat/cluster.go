package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/task"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/safeurl"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const (
	requestTimeout   = 30 * time.Second
	maxResponseBytes = 64 << 20
)

// Cluster is a client of the REST API of a Kafka Connect or Tailrace worker. It sends only GET requests.
type Cluster struct {
	address *url.URL
	client  http.Client
}

// NewCluster parses a worker's URL. It does not connect.
func NewCluster(address string) (*Cluster, error) {
	u, err := safeurl.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("--connect %w", err)
	}
	return &Cluster{address: u, client: http.Client{Timeout: requestTimeout}}, nil
}

// read lists the cluster's connectors, with their versions and offsets where the API gives them.
func (c *Cluster) read(ctx context.Context) ([]candidate, []check.Finding) {
	n := check.NewNotes("cluster", nil)
	var listed map[string]struct {
		Info   struct{ Config map[string]json.RawMessage }
		Status struct{ Connector struct{ State string } }
	}
	if !n.Report(c.get(ctx, "/connectors?expand=info&expand=status", &listed)) {
		return nil, n.Findings()
	}
	n.OK("the cluster at %s has %s", c.address.Host, humanize.Counted(len(listed), "connector"))
	type plugin struct{ Class, Version string }
	var plugins []plugin
	if err := c.get(ctx, "/connector-plugins", &plugins); err != nil {
		n.Add(check.Warning, fmt.Sprintf("the release of Debezium was not checked: %v", err))
	}
	var candidates []candidate
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		config, _, err := properties.FromJSON(listed[name].Info.Config)
		if err != nil {
			n.Report(fmt.Errorf("connector %s: %w", name, err))
			continue
		}
		found := candidate{name: name, config: config, stopped: listed[name].Status.Connector.State == "STOPPED"}
		if class := task.FindClass(config["connector.class"]); class != nil && class.New != nil {
			if i := slices.IndexFunc(plugins, func(p plugin) bool { return p.Class == class.Name }); i >= 0 {
				found.release = plugins[i].Version
			}
			// Connect has this route from 3.5 on. Without it, the offsets are read from the worker's offset store.
			var response struct{ Offsets []task.Offset }
			if c.get(ctx, "/connectors/"+url.PathEscape(name)+"/offsets", &response) == nil {
				found.offsets = response.Offsets
			}
		}
		candidates = append(candidates, found)
	}
	return candidates, n.Findings()
}

// get decodes the response to a GET request. Its errors do not quote the body, which may hold secrets.
func (c *Cluster) get(ctx context.Context, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.address.String(), "/")+path, nil)
	var response *http.Response
	if err == nil {
		response, err = c.client.Do(request)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if err != nil {
		return check.Errorf("cannot reach a worker at %s: %w", c.address.Host, err).WithFix("check the address, and that it is up")
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return check.Errorf("the worker at %s denies access (HTTP %d)", c.address.Host, code).
			WithFix("write its URL as %s://USER:PASSWORD@%s", c.address.Scheme, c.address.Host)
	case code != http.StatusOK:
		return check.Errorf("%s answers GET %s with HTTP %d", c.address.Host, path, code).
			WithFix("check that it is a Connect worker, and is not rebalancing")
	case json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(into) != nil:
		return check.Errorf("%s does not answer GET %s as Connect does", c.address.Host, path).
			WithFix("check that it is a worker of 2.3 or later")
	default:
		return nil
	}
}
