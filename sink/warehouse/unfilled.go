package warehouse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// A table that Replays may get an update with an absent value, for a row that the mirror does not have. A replay soon
// deletes that row again, so the mirror does not stop. Meanwhile the value is NULL, and the row is listed in the table
// "unfilled".

// unfilledSteps returns the steps that keep "unfilled" up to date. They run before the merge, while the table still has
// the earlier values.
func (s *sqlBuilder) unfilledSteps() []Step {
	if !s.table.Replays || len(s.large) == 0 {
		return nil
	}
	var key, missing []string
	for _, c := range s.table.Columns {
		if c.Key {
			key = append(key, s.plan.Literal(c.Source+"=")+" || "+s.plan.Element(c.Type, c.ID-1))
		} else if c.Large {
			missing = append(missing, fmt.Sprintf("CASE WHEN SUBSTR(staged.absent, %d, 1) = '1' AND outcome.c%[1]d IS NULL THEN %s ELSE '' END",
				c.ID, s.plan.Literal(" "+c.Source)))
		}
	}
	with, latest := s.latestChanges(s.survivingRows())
	shared := []string{"unfilled", s.plan.Own("unfilled"), "slot", fmt.Sprint(s.table.ID), "rowKey", strings.Join(key, " || ' ' || ")}
	return []Step{
		{Any: Begun | Truncates, SQL: s.fill("DELETE FROM {unfilled} WHERE slot = {slot}", shared...)},
		{Any: Changed, SQL: s.fill("DELETE FROM {unfilled} WHERE slot = {slot} AND {listedKey} IN (SELECT {rowKey} FROM {rows})",
			append(shared, "listedKey", s.plan.Uncollated(textType, "row_key"), "rows", s.streamedRows())...)},
		{Any: Partial, SQL: s.fill(`
INSERT INTO {unfilled} (slot, lineage, source_table, row_key, column_names)
SELECT {slot}, lineage, {source}, row_key, TRIM(lacking) FROM (
  SELECT staged.lineage, {rowKey} AS row_key,
    {lacking} AS lacking
  FROM ({with}
  {latest}) AS outcome JOIN (SELECT * FROM {own}) AS staged ON staged.seq = outcome.seq
) AS judged WHERE lacking <> ''`, append(shared, "source", s.plan.Literal(s.table.source()), "lacking", strings.Join(missing, "\n    || "),
			"with", with, "latest", latest)...)},
	}
}

// ErrUnfilled marks a mirror that lacks some values.
var ErrUnfilled = errors.New("the mirror lacks values")

// Unfilled returns an ErrUnfilled for each of the tables that has a row in "unfilled".
func (s Session) Unfilled(ctx context.Context, tables []*envelope.Table) (problems error) {
	listed := map[string]string{}
	query := "SELECT " + s.Uncollated(textType, "lineage") + ", MIN('key ' || row_key || ', column ' || column_names) FROM " +
		s.Own("unfilled") + " GROUP BY 1"
	err := eachPair(ctx, s.DB, query, func(lineage, example string) error {
		listed[lineage] = example
		return nil
	})
	for _, t := range tables {
		if example, has := listed[t.Lineage()]; has {
			problems = errors.Join(problems,
				check.Errorf("%w: in table %s, %.300s is NULL, since its topic has Debezium's placeholder and no earlier row; %s lists all such rows",
					ErrUnfilled, t, example, s.Own("unfilled")).
					WithFix("have the connector snapshot them again, and give the table REPLICA IDENTITY FULL"))
		}
	}
	return errors.Join(problems, err)
}
