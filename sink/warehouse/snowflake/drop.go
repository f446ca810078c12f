package snowflake

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// Drop drops the Snowflake task, the Snowflake stream, the pipe and the Snowflake stage, except for provided objects.
// If data is set, it also drops everything else that the mirror created. It returns a line for each thing that it did,
// and may be run again.
func (w *Warehouse) Drop(ctx context.Context, data bool) (done []string, err error) {
	s := w.script
	own, err := queryRows(ctx, w.query, fmt.Sprintf("SELECT table_name, table_type FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_schema = %s ORDER BY 1",
		s.Literal(strings.ToUpper(s.OwnSchema()))))
	if len(own) == 0 {
		return nil, err
	}
	drops := [][2]string{{"TASK", "applier"}, {"STREAM", "arrivals"}}
	if !s.layout.Provided {
		drops = append(drops, [2]string{"PIPE", "loader"}, [2]string{"STAGE", "batches"})
	}
	for _, drop := range drops {
		found, err := show(ctx, w.query, s.Plan, drop[0]+"S", drop[1])
		if found != nil {
			err = w.session.Run(ctx, "DROP "+drop[0]+" IF EXISTS "+s.Own(drop[1]))
			done = append(done, "dropped "+strings.ToLower(drop[0])+" "+s.Own(drop[1]))
		}
		if err != nil {
			return nil, err
		}
	}
	rest := []string{"DROP SCHEMA IF EXISTS " + s.Schema() + " CASCADE"}
	if s.layout.Provided {
		done, rest = append(done, "kept the pipe, the Snowflake stage and the schemas, which others own"), []string{s.fill(`DELETE FROM {staging}`)}
		if !s.usesSnowpipe() {
			rest = append(rest, s.fill(`REMOVE @{batches}`))
			if data {
				done = append(done, "removed the files in stage "+s.Own("batches"))
			}
		}
		for _, object := range own {
			if kind := strings.TrimPrefix(object["table_type"], "BASE "); object["table_name"] != "STAGING" {
				rest = append(rest, "DROP "+kind+" IF EXISTS "+s.Schema()+"."+s.Quote(object["table_name"]))
			}
		}
	}
	if !data {
		dropped, err := w.dropAbandonedLoads(ctx, own)
		return append(done, dropped...), err
	}
	erased, err := w.session.DropTables(ctx, rest...)
	return append(done, erased...), err
}

// dropAbandonedLoads drops the loading tables among the mirror's own, unless an interrupted migration still needs them.
func (w *Warehouse) dropAbandonedLoads(ctx context.Context, own []map[string]string) (done []string, err error) {
	var names []string
	for _, object := range own {
		if name := object["table_name"]; warehouse.IsLoadTable(name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, nil
	}
	if state, err := w.session.State(ctx); err != nil || state.Unfinished != nil {
		return nil, err
	}
	return []string{"dropped the loading tables of an unfinished snapshot"}, w.session.Run(ctx, w.script.dropLoadingTables(names)...)
}
