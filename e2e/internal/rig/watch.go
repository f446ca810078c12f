package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

// URL returns the API's, with its user.
func (a API) URL() string {
	return (&url.URL{Scheme: "http", User: a.User, Host: a.Address}).String()
}

// AwaitPipeline returns the first task of a name once it is as wanted.
func (a API) AwaitPipeline(name string, wanted func(metrics.PipelineStatus) bool) (p metrics.PipelineStatus) {
	a.t.Helper()
	Eventually(a.t, func() error {
		var status metrics.Status
		reply := a.Must(http.MethodGet, "/status", nil)
		must(a.t, json.Unmarshal([]byte(reply), &status))
		if at := slices.IndexFunc(status.Pipelines, func(p metrics.PipelineStatus) bool { return p.Name == name }); at >= 0 && wanted(status.Pipelines[at]) {
			p = status.Pipelines[at]
			return nil
		}
		return fmt.Errorf("%s is not as wanted: %s", name, reply)
	})
	return p
}

// AwaitMetrics waits for the given lines, each without its tailrace_ and the labels of its pipeline's first task.
func (a API) AwaitMetrics(pipeline string, lines ...string) {
	a.t.Helper()
	own := `pipeline="` + pipeline + `",`
	Eventually(a.t, func() error {
		var found []string
		for line := range strings.Lines(a.Must(http.MethodGet, "/metrics", nil)) {
			if strings.Contains(line, own) {
				found = append(found, strings.NewReplacer("tailrace_", "", own, "", `,task="0"`, "", `task="0",`, "", `task="0"`, "", "\n", "").Replace(line))
			}
		}
		for _, line := range lines {
			if !slices.Contains(found, line) {
				return fmt.Errorf("the metrics lack %s:\n%s", line, strings.Join(found, "\n"))
			}
		}
		return nil
	})
}
