package storage

import "testing"

func TestLateUnassignedDoesNotUndoTheSuccessorsStatus(t *testing.T) {
	for last, want := range map[Status]State{
		{State: Unassigned, Worker: "old", Generation: 4}:  Running,
		{State: Unassigned, Worker: "next", Generation: 6}: Unassigned,
		{State: Unassigned, Worker: "new", Generation: 1}:  Unassigned, // The group has expired, so generations start again.
	} {
		s, _ := read()
		s.applyStatus(newRecord("status-task-a-0", Status{State: Running, Worker: "new", Generation: 5}))
		s.applyStatus(newRecord("status-task-a-0", last))
		if got := s.TaskStatus("a", 0).State; got != want {
			t.Errorf("%+v leaves %s", last, got)
		}
	}
}
