package kafka

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var regexRouter = smt.Class{
	Name:        javaPackage + "RegexRouter",
	Definitions: properties.Definitions{{Name: "regex", Required: true}, {Name: "replacement", Required: true}},
	RoutesOnly:  true,
	HeaderList:  smt.NewListIfRouted,
	New: func(c smt.Config) smt.Func {
		rename := c.Rename("regex", "replacement")
		return func(r *record.Record) (err error) {
			r.Topic, _, err = rename(r.Topic)
			return err
		}
	},
}

var timestampRouter = smt.Class{
	Name:    javaPackage + "TimestampRouter",
	Diverts: smt.Always,
	Definitions: properties.Definitions{
		{Name: "topic.format", Default: "${topic}-${timestamp}"},
		{Name: "timestamp.format", Default: "yyyyMMdd"},
	},
	Note: "As in Connect, a change event has no timestamp until EventRouter gives it one.",
	New: func(c smt.Config) smt.Func {
		template, format := c.Text("topic.format"), dateFormat(c, "timestamp.format")
		return func(r *record.Record) error {
			if r.Timestamp.IsZero() {
				return check.Errorf("the record has no timestamp, and only EventRouter sets one").
					WithFix("put EventRouter first, or route with RegexRouter")
			}
			topic := strings.ReplaceAll(template, "${topic}", r.Topic)
			r.Topic = strings.ReplaceAll(topic, "${timestamp}", format.Format(r.Timestamp))
			return nil
		}
	},
}

var filter = smt.Class{
	Name:    javaPackage + "Filter",
	Diverts: smt.Always,
	New: func(c smt.Config) smt.Func {
		if c.Text("predicate") == "" {
			c.Warn("predicate", "is not set, so the filter drops every record").WithFix("name a predicate")
		}
		return func(*record.Record) error { return smt.ErrDrop }
	},
}
