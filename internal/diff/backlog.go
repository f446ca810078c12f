package diff

import "container/list"

const defaultBacklogBytes = 64 << 20

// A backlog holds the entries that are waiting for a counterpart, in their order of arrival. It finds an entry by its
// id, or by one of its fallbackIDs. The zero value is empty.
type backlog struct {
	bytes  int
	all    list.List
	queues map[label]*list.List
}

type label struct {
	side side
	name digest
}

// A waiter is an entry in a backlog. Every element of the backlog's lists has a waiter as its value.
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
	for _, name := range append([]digest{e.id}, e.fallbackIDs...) {
		l := label{e.side, name}
		if b.queues[l] == nil {
			b.queues[l] = list.New()
		}
		w.inQueue = append(w.inQueue, queued{l, b.queues[l].PushBack(w)})
	}
}

// oldest returns the entry that has waited longest, or nil if the backlog is empty.
func (b *backlog) oldest() *waiter { return front(&b.all) }

// find returns a side's oldest entry that has the given id or fallback ID, or nil.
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
