package transform

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// The files testdata/RELEASE/*.txt hold cases, a paragraph each, with the
// answers of the real classes. testdata/record.sh fills in the answers.
//
//	transform CLASS     starts a transform, whose options follow
//	  option=value
//	> create            applies the chain to a record of records.txt
//	< (1) {...}         is a schema that the next answer is the first to use
//	< topic key=(1)...  is the answer, or else "dropped" or "error"

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

type testCase struct {
	place, release string
	config         properties.Set
	calls, answers []string
}

// nullsAsInConnect returns a config under which transforms treat nulls as the real classes do by default.
func asInConnect() properties.Set {
	return properties.Set{"value.converter.replace.null.with.default": "true"}
}

func readCases(t testing.TB) (files [][]testCase) {
	paths, _ := filepath.Glob("testdata/*/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		var cases []testCase
		var c *testCase
		var alias string
		for i, line := range readLines(t, path) {
			if c == nil {
				cases = append(cases, testCase{place: fmt.Sprint(path, ":", i+1), release: filepath.Base(filepath.Dir(path)), config: asInConnect()})
				c = &cases[len(cases)-1]
			}
			switch kind, rest, _ := strings.Cut(line, " "); {
			case line == "":
				c = nil
			case kind == "transform":
				alias = "line" + strconv.Itoa(i+1)
				c.config["transforms"] += alias + ","
				c.config["transforms."+alias+".type"] = rest
			case kind == "":
				name, value, _ := strings.Cut(rest[1:], "=")
				c.config["transforms."+alias+"."+name] = value
			case kind == ">":
				c.calls, c.answers = append(c.calls, rest), append(c.answers, "")
			case kind == "<":
				c.answers[len(c.answers)-1] += rest + "\n"
			}
		}
		files = append(files, cases)
	}
	return files
}

func (c testCase) chain() (*Chain, error) {
	var report properties.Report
	chain := New(c.config.Section(&report), c.release)
	return chain, report.Err()
}

func TestAgreesWithTheRealClasses(t *testing.T) {
	records := readFixtures(t)
	for _, cases := range readCases(t) {
		var p printer
		for _, c := range cases {
			chain, configErr := c.chain()
			for i, call := range c.calls {
				got, err := "", configErr
				known := slices.Clone(p.schemas)
				if err == nil {
					got, err = p.answer(chain, records.record(t, call))
				}
				if err != nil {
					got = "error\n"
				}
				if got != c.answers[i] {
					t.Errorf("%s: %s\ngot:\n%swant:\n%serror: %v", c.place, call, got, c.answers[i], err)
					p.schemas = known
					p.learn(c.answers[i])
				}
			}
		}
	}
}

// Every chain is applied to every record, although it was not made for most of them.
func TestAnyRecordIsSafe(t *testing.T) {
	records, cases := readFixtures(t), slices.Concat(readCases(t)...)
	inputs := map[string][2]record.Record{}
	for _, c := range cases {
		for _, call := range c.calls {
			pair := [2]record.Record{records.record(t, call), records.record(t, call)}
			for i := range pair {
				pair[i].Headers = append(make([]record.Header, 0, 4), record.Header{Name: "a"}, record.Header{Name: "same"})
			}
			inputs[call] = pair
		}
	}
	for _, c := range cases {
		chain, err := c.chain()
		if err != nil {
			continue
		}
		for call, pair := range inputs {
			first, second := pair[0], pair[0]
			keep, _ := chain.Apply(&first)
			_, _ = chain.Apply(&second)
			if !reflect.DeepEqual(pair[0], pair[1]) || pair[0].Headers[:3][2].Name != "" {
				t.Fatalf("%s changes what %s shares with other records", c.place, call)
			}
			if keep && (first.Key.Schema != second.Key.Schema || first.Value.Schema != second.Value.Schema) {
				t.Fatalf("%s derives a schema anew for %s", c.place, call)
			}
		}
	}
}

// printer writes answers as Judge.java does.
type printer struct {
	schemas []string
	// introduced has the lines of the schemas that are new to one answer.
	introduced string
}

func (p *printer) answer(chain *Chain, r record.Record) (string, error) {
	if keep, err := chain.Apply(&r); !keep {
		return "dropped\n", err
	}
	format := schemas.JSONFormat{KeepNulls: true}
	key, keyErr := format.AppendValue(nil, r.Key.Schema, r.Key.Value)
	value, valueErr := format.AppendValue(nil, r.Value.Schema, r.Value.Value)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return "", err
	}
	text := r.Topic
	if r.Partition != record.AnyPartition {
		text += fmt.Sprint(" partition=", r.Partition)
	}
	if !r.Timestamp.IsZero() {
		text += fmt.Sprint(" timestamp=", r.Timestamp.UnixMilli())
	}
	p.introduced = ""
	text += fmt.Sprintf(" key=%s%s value=%s%s", p.number(r.Key.Schema), key, p.number(r.Value.Schema), value)
	for _, h := range r.Headers {
		text += fmt.Sprintf(" %s:%s%s", h.Name, p.number(h.Schema), schemas.AppendHeaderText(nil, h.Schema, h.Value))
	}
	return p.introduced + text + "\n", nil
}

func (p *printer) number(s *schemas.Schema) string {
	if s == nil {
		return ""
	}
	text := string(schemas.AppendJSONSchema(nil, s))
	if !slices.Contains(p.schemas, text) {
		p.schemas = append(p.schemas, text)
		p.introduced += fmt.Sprintf("(%d) %s\n", len(p.schemas), text)
	}
	return fmt.Sprintf("(%d)", slices.Index(p.schemas, text)+1)
}

// learn takes the schemas of a real answer, so that one difference does not renumber the rest.
func (p *printer) learn(answer string) {
	for line := range strings.Lines(answer) {
		if _, text, _ := strings.Cut(line, " "); line[0] == '(' {
			p.schemas = append(p.schemas, strings.TrimSpace(text))
		}
	}
}
