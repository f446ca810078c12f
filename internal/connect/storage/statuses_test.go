package storage

import "testing"

func TestFarewellDoesNotUndoTheSuccessorsStatus(t *testing.T) {
	for farewell, want := range map[Status]State{
		{State: Unassigned, Worker: "old", Generation: 4}:  Running,
		{State: Unassigned, Worker: "next", Generation: 6}: Unassigned,
		{State: Unassigned, Worker: "new", Generation: 1}:  Unassigned, // the group has expired, and begins anew
	} {
		l, _ := read()
		l.takeStatus(entry("status-task-a-0", Status{State: Running, Worker: "new", Generation: 5}))
		l.takeStatus(entry("status-task-a-0", farewell))
		if got := l.TaskStatus("a", 0).State; got != want {
			t.Errorf("%+v leaves %s", farewell, got)
		}
	}
}
