package web

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// maxTables is how many tables the page lists at once. The filter finds the rest.
const maxTables = 100

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"count": humanize.Count[uint64], "rate": humanize.Count[float64], "seconds": humanize.Seconds, "ago": humanize.Ago,
		"percent": func(share float64) int { return int(100 * share) }, "segment": url.PathEscape,
	}).Parse(pageSource))
})

// page is the data of the template: the list of pipelines, and either one pipeline's details or the form.
type page struct {
	Version   string
	Creates   bool
	Pipelines []metrics.PipelineStatus
	Form      bool
	Shown     *pipelineDetails
	// Missing is the name of a requested pipeline that does not exist.
	Missing string
}

// pipelineDetails is the data of the pipeline that the page shows.
type pipelineDetails struct {
	metrics.PipelineStatus
	Charts []chart
	// Listed has the tables that match Filter, up to maxTables. More counts the other matches.
	Listed []metrics.Table
	Filter string
	More   int
}

func (s Site) servePage(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	p := page{Version: s.Version, Creates: s.Creates, Pipelines: s.Pipelines(r), Form: s.Creates && query.Has("new")}
	name := query.Get("pipeline")
	task, _ := strconv.Atoi(query.Get("task"))
	switch at := slices.IndexFunc(p.Pipelines, func(p metrics.PipelineStatus) bool { return p.Name == name && p.Task == task }); {
	case p.Form:
	case at >= 0:
		p.Shown = detailsOf(p.Pipelines[at], query.Get("table"))
	case name != "":
		p.Missing = name
	case len(p.Pipelines) > 0:
		// Redirect to the first pipeline's own URL, since its worker sends the history only when it is named.
		w.Header().Set("Location", "?"+url.Values{"pipeline": {p.Pipelines[0].Name}, "task": {strconv.Itoa(p.Pipelines[0].Task)}}.Encode())
		w.WriteHeader(http.StatusFound)
		return
	}

	var html bytes.Buffer
	if err := pageTemplate().Execute(&html, p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = html.WriteTo(w) // A failure means that the client has gone.
}

// detailsOf lists quarantined tables first, and then tables in a snapshot. It otherwise keeps their order, so that no
// row moves under the mouse pointer.
func detailsOf(p metrics.PipelineStatus, filter string) *pipelineDetails {
	urgency := map[string]int{metrics.TableQuarantined: -2, metrics.TableCopying: -1}
	listed := slices.DeleteFunc(slices.Clone(p.Tables), func(t metrics.Table) bool {
		return !strings.Contains(strings.ToLower(t.Name), strings.ToLower(filter))
	})
	slices.SortStableFunc(listed, func(a, b metrics.Table) int { return cmp.Compare(urgency[a.State], urgency[b.State]) })
	return &pipelineDetails{
		PipelineStatus: p, Charts: charts(p),
		Listed: listed[:min(len(listed), maxTables)], Filter: filter, More: max(0, len(listed)-maxTables),
	}
}
