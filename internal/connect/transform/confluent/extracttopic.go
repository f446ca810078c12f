// Package confluent implements Confluent's ExtractTopic transform. It follows Confluent's documentation, because the
// Java class is not available to compare with.
package confluent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Classes lists Confluent's transforms, of which only ExtractTopic is supported.
var Classes = []smt.Class{{
	Name:    "io.confluent.connect.transforms.ExtractTopic",
	Diverts: smt.Always,
	Sides:   []smt.Side{smt.Key, smt.Value, smt.Header},
	Definitions: properties.Definitions{
		{Name: "field"},
		{
			Name: "field.format", Default: "PLAIN", Choices: []string{"PLAIN", "JSON_PATH"},
			Note: "A JSON path may name fields only, with no index, wildcard or filter.",
		},
		{Name: "skip.missing.or.null", Kind: properties.Bool, Default: "false"},
	},
	Note: "This transform follows Confluent's documentation, and has not been compared with Confluent's class.",
	New:  newExtractTopic,
}}

func newExtractTopic(c smt.Config) smt.Func {
	field, skips := c.Text("field"), c.Bool("skip.missing.or.null")
	path, place := readPath(c), strings.ToLower(string(c.Side))
	if field != "" {
		place = fmt.Sprintf("%q of the %s", field, place)
	}
	return func(r *record.Record) (err error) {
		var v any
		if c.Side == smt.Header {
			v = lastHeader(r, field)
		} else if v, err = path.Value(c.Side.Of(r).Value, smt.UseDefaults); err != nil {
			return err
		}
		switch v.(type) {
		case nil:
			if skips {
				return nil
			}
			return check.Errorf("%s is null or missing", place).
				WithFix("set %s=true to keep the topic of such records", c.Key("skip.missing.or.null"))
		case *schemas.Struct, schemas.Map, []any, []byte:
			return check.Errorf("%s is %s", place, smt.Describe(v)).WithFix("name a string in %s", c.Key("field"))
		}
		r.Topic = string(schemas.AppendJavaString(nil, v))
		return nil
	}
}

func lastHeader(r *record.Record, name string) any {
	for _, h := range slices.Backward(r.Headers) {
		if h.Name == name {
			return h.Value
		}
	}
	return nil
}

// jsonStep matches .name, ["name"] or ['name'].
var jsonStep = regexp.MustCompile(`^(?:\.([^.\[*(]+)|\.?\["([^"\\]+)"]|\.?\['([^'\\]+)'])`)

// readPath returns the path of the field that holds the topic. The path is empty if the whole key or value is the
// topic, or if a header is.
func readPath(c smt.Config) (path smt.Path) {
	field, plain := c.Text("field"), c.Text("field.format") == "PLAIN"
	switch {
	case c.Side == smt.Header && field == "":
		c.Fail("field", "is required").WithFix("set it to the header's name")
	case c.Side == smt.Header && !plain:
		c.Fail("field.format", "must be PLAIN for a header").WithFix("remove it")
	case field == "":
	case plain:
		return smt.Path{field}
	default:
		rest, rooted := strings.CutPrefix(field, "$")
		if !rooted {
			rest = "." + rest
		}
		for rest != "" {
			m := jsonStep.FindStringSubmatch(rest)
			if m == nil {
				c.Fail("field", "is a JSON path that is not supported").
					WithFix(`name fields only, as in $["after"]["kind"] or $.after.kind`)
				return nil
			}
			path, rest = append(path, m[1]+m[2]+m[3]), rest[len(m[0]):]
		}
	}
	return path
}
