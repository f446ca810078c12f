package debezium

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
)

// A router may send several source tables to one topic. The topic then has one mirror table in each of their schemas.
// The ID of the first mirror table is the topic's name. The IDs of the others add a slash, which no topic's name
// contains, and their schema.

// unknownSource stands in Sources for the source tables of the records that were read before Sources was tracked.
const unknownSource = ""

const uniqueKeys = "route with ByLogicalTableRouter and key.enforce.uniqueness=true"

func topicOf(t *envelope.Table) string {
	topic, _, _ := strings.Cut(t.ID, "/")
	return topic
}

// schema returns the schema of the message's mirror table. A MySQL database counts as a schema.
func (m *message) schema() string {
	return cmp.Or(event.Get[string](m.block, "schema"), event.Get[string](m.block, "db"), "public")
}

// source names the source table that the message came from.
func (m *message) source() string {
	return event.Get[string](m.block, "db") + "." + m.schema() + "." + event.Get[string](m.block, "table")
}

func (m *message) namesSource() bool { return event.Get[string](m.block, "table") != "" }

// put makes a table the current one for its topic and schema.
func (r *reader) put(t *table) {
	topic := topicOf(t.entry)
	if r.tables[topic] == nil {
		r.tables[topic] = map[string]*table{}
	}
	r.tables[topic][t.entry.Schema], r.at.MaxVersion = t, max(r.at.MaxVersion, t.entry.Version)
}

func (r *reader) tablesOf(topic string) (tables []*table) {
	for _, schema := range slices.Sorted(maps.Keys(r.tables[topic])) {
		tables = append(tables, r.tables[topic][schema])
	}
	return tables
}

// route returns the tables that a message changes. It makes a new table for a schema that the topic has not had.
func (r *reader) route(m *message) ([]*table, error) {
	at, tables := r.at.Topics[m.Topic], r.tables[m.Topic]
	anonymous := !m.showsTable() && !m.namesSource()
	switch {
	case anonymous && len(tables) > 1 && (m.op == envelope.Truncate || !at.Identified):
		return nil, check.Errorf("the topic has tables of several schemas, and the record does not say which it is about").
			WithFix("%s, and %s", uniqueKeys, startOver)
	case anonymous || at.Merged:
		return r.tablesOf(m.Topic), nil
	case tables[m.schema()] != nil:
		return []*table{tables[m.schema()]}, nil
	case m.showsTable():
		return []*table{newTable(r.newID(m), m, r.at.MaxVersion+1)}, nil
	default:
		return nil, nil
	}
}

// newID returns the ID of a new table. A table that is read again keeps the ID that it had.
func (r *reader) newID(m *message) string {
	taken := r.tables[m.Topic] != nil
	for id, entry := range r.replaced {
		if topicOf(entry) != m.Topic {
			continue
		}
		if entry.Schema == m.schema() {
			return id
		}
		taken = true
	}
	if taken {
		return m.Topic + "/" + m.schema()
	}
	return m.Topic
}

// sourcesOf returns a table's entry in Sources, and creates the entry if there is none.
func (at *topicProgress) sourcesOf(t *table) map[string]int64 {
	if at.Sources == nil {
		at.Sources = map[string]map[string]int64{}
	}
	if at.Sources[t.entry.ID] == nil {
		at.Sources[t.entry.ID] = map[string]int64{}
	}
	return at.Sources[t.entry.ID]
}

// noteSource records that a table has a row from a message's source.
func (r *reader) noteSource(ctx context.Context, m *message, t *table) {
	at, source := r.at.Topics[m.Topic], m.source()
	sources := at.sourcesOf(t)
	if _, known := sources[source]; known {
		return
	}
	sources[source] = m.Offset

	row := m.row()
	at.Identified = row != nil && slices.ContainsFunc(t.entry.Key, func(i int) bool {
		_, inRow := event.Field(row, t.entry.Columns[i].Name)
		return !inRow
	})
	_, unknown := sources[unknownSource]
	switch log := r.cfg.Logger; {
	case m.schema() != t.entry.Schema:
		log.WarnContext(ctx, "the table also gets the rows of another schema, as it always has",
			"table", t.entry.String(), "from", source, "fix", "to give each schema a table, "+readAgain)
	case !at.Identified && !unknown && len(sources) == 2:
		log.WarnContext(ctx, "several tables share the topic and its keys",
			"table", t.entry.String(), "from", source, "fix", "if two of them can have the same key, "+uniqueKeys)
	}
}
