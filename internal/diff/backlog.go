package diff

import "container/list"

const defaultBacklogBytes = 64 << 20

// A backlog holds the entries that wait for a counterpart, in their order of
// arrival, and finds them by id and by kin. The zero value is empty.
type backlog struct {
	bytes  int
	all    list.List
	queues map[label]*list.List
}

type label struct {
	side side
	name digest
}

// A waiter is an entry in a backlog. It is the value of every element there.
type waiter struct {
	*entry
	bytes   int
	inAll   *list.Element
	inQueue []queued
}

type queued struct {
	label   label
	element *list.Element
}

func (b *backlog) push(e *entry) {
	if b.queues == nil {
		b.queues = map[label]*list.List{}
	}
	w := &waiter{entry: e, bytes: e.detach()}
	w.inAll = b.all.PushBack(w)
	b.bytes += w.bytes
	for _, name := range append([]digest{e.id}, e.kin...) {
		l := label{e.side, name}
		if b.queues[l] == nil {
			b.queues[l] = list.New()
		}
		w.inQueue = append(w.inQueue, queued{l, b.queues[l].PushBack(w)})
	}
}

// oldest returns nil if the backlog is empty.
func (b *backlog) oldest() *waiter { return front(&b.all) }

// find returns a side's oldest entry of an id or a kin, or nil.
func (b *backlog) find(s side, name digest) *waiter { return front(b.queues[label{s, name}]) }

func (b *backlog) remove(w *waiter) *entry {
	b.all.Remove(w.inAll)
	b.bytes -= w.bytes
	for _, q := range w.inQueue {
		queue := b.queues[q.label]
		queue.Remove(q.element)
		if queue.Len() == 0 {
			delete(b.queues, q.label)
		}
	}
	return w.entry
}

func front(l *list.List) *waiter {
	if l == nil || l.Len() == 0 {
		return nil
	}
	return l.Front().Value.(*waiter)
}
