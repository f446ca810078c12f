package connector

import (
	"fmt"
	"testing"
)

func TestDebeziumsOffsets(t *testing.T) {
	for stored, want := range map[string]string{
		`{"lsn":50,"snapshot":true,"last_snapshot_record":false}`:                                          "snapshot, from 0/32, sends [10 20 20 30]",
		`{"lsn":50,"snapshot":"INITIAL","last_snapshot_record":true}`:                                      "from 0/32, sends [10 20 20 30]",
		`{"lsn":50,"snapshot":"BLOCKING","lsn_proc":9,"lsn_commit":9,"txId":6}`:                            "from 0/9, sends [10 20 20 30]",
		`{"lsn":20,"lsn_proc":20,"lsn_commit":9,"txId":7}`:                                                 "from 0/9, sends [20 20 30]",
		`{"lsn":20,"lsn_proc":20,"txId":7,"messageType":"INSERT","lsn_events_processed":1}`:                "from 0/0, sends [20 30]",
		`{"lsn":20,"lsn_proc":20,"lsn_commit":9,"txId":7,"messageType":"DELETE","lsn_events_processed":1}`: "from 0/9, sends [20 20 30]",
	} {
		o, _, err := parseOffset([]byte(stored))
		if err != nil {
			t.Fatal(err)
		}
		var sent []uint64
		delivered := o.delivered()
		for _, lsn := range []uint64{10, 20, 20, 30} { // These are the changes of transaction 7.
			if !delivered.covers(7, lsn) {
				sent = append(sent, lsn)
			}
		}
		if got := fmt.Sprintf("%sfrom %s, sends %v", map[bool]string{true: "snapshot, "}[o.midSnapshot()], o.start(), sent); got != want {
			t.Errorf("%s: %s", stored, got)
		}
	}
}

func TestOffsetOfFormat1(t *testing.T) {
	o, requested, err := parseOffset([]byte(`{"lsn":100,"lsn_commit":90,"ts_usec":1,"tailrace":1,"tailrace_source":"postgres:1/2","tailrace_snapshots":` +
		`"{\"incremental\":{\"signal\":\"s\",\"scans\":[{\"schema\":\"public\",\"name\":\"t\",\"last\":[\"7\",null],\"max\":[\"9\",\"z\"]}]}}"}`))
	if err != nil || o.start() != 100 || requested.Incremental.Scans[0].Last.literals() != "'7', NULL" {
		t.Errorf("%+v, %+v, %v", o, requested, err)
	}
	if _, _, err := parseOffset([]byte(`{"lsn":100,"tailrace":2}`)); err == nil {
		t.Error("a later format is read")
	}
}
