package rig

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
)

// halt stops a connector, and returns its offsets as the API has them.
func (a API) halt(connector string) json.RawMessage {
	a.t.Helper()
	a.Must(http.MethodPut, "/connectors/"+connector+"/stop", nil)
	a.AwaitStates(connector, "STOPPED")
	return json.RawMessage(a.Must(http.MethodGet, "/connectors/"+connector+"/offsets", nil))
}

func (a API) resumeAt(connector string, offsets json.RawMessage) {
	a.t.Helper()
	a.Must(http.MethodPatch, "/connectors/"+connector+"/offsets", offsets)
	a.Must(http.MethodPut, "/connectors/"+connector+"/resume", nil)
}

// Halt lets a MySQL connector catch up, stops it, and returns its offsets.
func (d *Debezium) Halt() (offsets json.RawMessage) {
	d.t.Helper()
	name, db, status := d.Config["name"], d.Source.mysql, "SHOW MASTER STATUS"
	if db.Try(status) != nil {
		status = "SHOW BINARY LOG STATUS"
	}
	beforeMark, err := strconv.Atoi(db.Query(status)[0][1])
	must(d.t, err)
	d.CatchUp()
	d.api.halt(name)
	Eventually(d.t, func() error { // its task stores the last one after the connector has stopped
		var stored struct {
			Offsets []struct{ Offset struct{ Pos, Event int } }
		}
		offsets = json.RawMessage(d.api.Must(http.MethodGet, "/connectors/"+name+"/offsets", nil))
		if json.Unmarshal(offsets, &stored) != nil || len(stored.Offsets) == 0 || stored.Offsets[0].Offset.Pos < beforeMark || stored.Offsets[0].Offset.Event == 0 {
			return errors.New("Debezium has not stored its last offset: " + string(offsets))
		}
		return nil
	})
	return offsets
}

// ResumeAt is for one that has been halted.
func (d *Debezium) ResumeAt(offsets json.RawMessage) { d.api.resumeAt(d.Config["name"], offsets) }

// StartAt starts the worker, and gives it the connector with the given offsets.
func (r *Tailrace) StartAt(offsets json.RawMessage) *Tailrace {
	r.Capture.t.Helper()
	workerPath, _ := r.Files()
	r.Process = Start(r.Capture.t, "connect", workerPath)
	api := r.readyAPI()
	api.Must(http.MethodPost, "/connectors", map[string]any{"name": r.Config["name"], "config": r.Config, "initial_state": "STOPPED"})
	api.AwaitStates(r.Config["name"], "STOPPED")
	api.resumeAt(r.Config["name"], offsets)
	return r
}

// Halt stops the connector and the worker, and returns the offsets.
func (r *Tailrace) Halt() json.RawMessage {
	defer r.Stop()
	return r.readyAPI().halt(r.Config["name"])
}

func (r *Tailrace) readyAPI() API {
	worker := AsWorker(r.Process)
	worker.AwaitHealth("healthy")
	return worker.API
}
