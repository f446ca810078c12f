package envelope_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/envelope"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
	"github.com/tailrace-cdc/tailrace/source/kafka"
)

// printer is a source.Receiver. A receiver that keeps state stores the state and the checkpoint together in
// Commit, and passes that checkpoint to its next Read. It then gets each change exactly once.
type printer struct{}

func (printer) Change(_ context.Context, c *envelope.Change) error {
	fmt.Printf("%c %s", c.Op, c)
	for i, value := range c.After {
		switch name := c.Table.Columns[i].Name; value.State {
		case envelope.Present:
			fmt.Printf(", %s is %s", name, value.Text)
		case envelope.Null:
			fmt.Printf(", %s is NULL", name)
		case envelope.Absent:
			fmt.Printf(", %s is as it was", name)
		}
	}
	fmt.Println()
	return nil
}

func (printer) Copy(context.Context) error                        { return nil }
func (printer) Draft(context.Context, envelope.Checkpoint) error  { return nil }
func (printer) ResumeCopy(context.Context) error                  { return nil }
func (printer) Due() bool                                         { return true }
func (printer) Commit(context.Context, envelope.Checkpoint) error { return nil }

// This example consumes the topics of `tailrace mirror run --kafka BROKER --topic-prefix shop`, and gets each
// value as the source had it. Between two commits, Seq gives the order of the changes.
func Example() {
	ctx := context.Background()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	if err == nil {
		defer broker.Close()
		err = playMirror(ctx, broker.ListenAddrs())
	}
	if err == nil {
		err = consume(ctx, broker.ListenAddrs())
	}
	if err != nil {
		log.Print(err)
	}
	// Output:
	// r table public.orders, key id=1, id is 1, total is 9.50, note is fragile
	// u table public.orders, key id=1, id is 1, total is NULL, note is as it was
	// d table public.orders, key id=1
}

func consume(ctx context.Context, brokers []string) error {
	topics, err := kafka.Open(ctx, kafka.Config{Brokers: brokers, Prefix: "shop"})
	if err != nil {
		return err
	}
	defer topics.Close()
	if err := topics.Finish(ctx); err != nil { // Without Finish, Read follows the topics forever.
		return err
	}
	return topics.Read(ctx, envelope.Checkpoint{}, printer{})
}

// playMirror stands in for the mirror and its database.
func playMirror(ctx context.Context, brokers []string) error {
	orders := &envelope.Table{ID: "1", Database: "shop", Schema: "public", Name: "orders", Key: []int{0}, Version: 1, Copy: 1, Columns: []envelope.Column{
		{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int32}},
		{ID: 2, Name: "total", Type: envelope.Type{Kind: envelope.Decimal, Precision: 8, Scale: 2}},
		{ID: 3, Name: "note", Type: envelope.Type{Kind: envelope.Text}},
	}}
	value := func(text string) envelope.Value { return envelope.Value{State: envelope.Present, Text: []byte(text)} }
	absent := envelope.Value{State: envelope.Absent}

	to, err := kafkasink.Open(ctx, kafkasink.Config{Brokers: brokers, Prefix: "shop", Mirror: "shop", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer to.Close()
	if _, err := to.Resume(ctx); err != nil {
		return err
	}
	return errors.Join(
		to.Copy(ctx),
		to.Write(ctx, &envelope.Change{Table: orders, Op: envelope.Read, Seq: 0, After: envelope.Row{value("1"), value("9.50"), value("fragile")}}),
		to.Write(ctx, &envelope.Change{Table: orders, Op: envelope.Update, Seq: 1, After: envelope.Row{value("1"), {}, absent}}),
		to.Write(ctx, &envelope.Change{Table: orders, Op: envelope.Delete, Seq: 2, Before: envelope.Row{value("1"), absent, absent}}),
		to.Cut(ctx, envelope.Checkpoint{Position: envelope.Position{Source: "example", Token: "1"}, Tables: []*envelope.Table{orders}}),
	)
}
