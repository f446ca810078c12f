package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// shortestSpan is the least time that a chart covers.
const shortestSpan = time.Minute

// A chart is what the template needs to draw one chart. Its coordinates run from 0 to 100 on both axes.
type chart struct {
	// Now and Top are the latest and the greatest value, and Span is the time that is covered, all formatted.
	Title, Now, Top, Span string
	// Line and Area are SVG points.
	Line, Area string
}

func charts(p metrics.PipelineStatus) []chart {
	all := []chart{
		draw("Throughput", p.History, func(s metrics.Sample) float64 { return s.Rate }, func(v float64) string { return humanize.Count(v) + "/s" }),
		draw("Lag", p.History, func(s metrics.Sample) float64 { return s.Lag }, humanize.Seconds),
	}
	inBytes := func(v float64) string { return humanize.Bytes(uint64(v)) }
	switch {
	case len(p.Stages) == 0 || p.Stages[0].Unit != metrics.Bytes:
	case strings.HasPrefix(p.Stages[0].Address, "mysql://"): // MySQL retains no binlog for a reader.
		all = append(all, draw("Unread binlog", p.History, func(s metrics.Sample) float64 { return float64(s.Unread) }, inBytes))
	default:
		all = append(all, draw("Retained WAL", p.History, func(s metrics.Sample) float64 { return float64(s.Retained) }, inBytes))
	}
	return all
}

func draw(title string, history []metrics.Sample, value func(metrics.Sample) float64, format func(float64) string) chart {
	if len(history) == 0 {
		return chart{Title: title, Now: "-"}
	}
	last, top := history[len(history)-1], 0.0
	span := max(shortestSpan, last.At.Sub(history[0].At))
	for _, s := range history {
		top = max(top, value(s))
	}
	x := func(s metrics.Sample) float64 { return 100 - 100*last.At.Sub(s.At).Seconds()/span.Seconds() }
	points := make([]string, len(history))
	for i, s := range history {
		points[i] = fmt.Sprintf("%.1f,%.1f", x(s), 99-94*value(s)/max(top, 1e-9))
	}
	line := strings.Join(points, " ")
	return chart{
		Title: title, Now: format(value(last)), Top: format(top), Span: humanize.Seconds(span.Seconds()),
		Line: line, Area: fmt.Sprintf("%.1f,100 %s 100,100", x(history[0]), line),
	}
}
