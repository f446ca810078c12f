package mirror

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/sink"
	"github.com/tailrace-cdc/tailrace/source"
)

// fixture is the state of a fake database and a fake target. The fakes embed the interfaces that they implement,
// so a call of a method that no test expects panics.
type fixture struct {
	*testing.T
	dir   string
	store metastore.Store

	mu sync.Mutex
	// events are the calls that the fakes have received, and opens the options and times of the source's connections.
	events []string
	opens  []sourceOpen
	// failures has, for each event, the errors of its next calls.
	failures map[string][]error
	// head is the end of the source's log. A checkpoint before oldest is a gap.
	head, oldest uint64
	// stored is the target's last checkpoint, and backup its backup of the definition.
	stored envelope.Checkpoint
	backup string
	// logLost makes the target report that its log is lost, and stuck makes its catch-up wait for ever.
	logLost, stuck bool
}

type sourceOpen struct {
	driver.SourceOptions
	at time.Time
}

// withFixture runs a test on a fake clock, with the fake database registered as fake://.
func withFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, dir: t.TempDir(), failures: map[string][]error{}, head: 1}
		objects, err := objectstore.Connect(t.Context(), objectstore.Location{Path: f.dir})
		f.must(err)
		f.store = metastore.Store{Objects: objects, Dir: "control", Extension: ".json"}
		registered := sources
		t.Cleanup(func() { sources = registered })
		sources = []driver.SourceDriver{{
			Prefixes: []string{"fake://"},
			Parse:    func(string, driver.SourceSettings) (driver.Source, error) { return fakeDatabase{f: f}, nil },
		}}
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// note records an event, and returns its next failure.
func (f *fixture) note(event string) error {
	f.locked(func() { f.events = append(f.events, event) })
	return f.nextFailure(event)
}

func (f *fixture) nextFailure(event string) (err error) {
	f.locked(func() {
		if errs := f.failures[event]; len(errs) > 0 {
			err, f.failures[event] = errs[0], errs[1:]
		}
	})
	return err
}

func (f *fixture) failNext(event string, errs ...error) {
	f.locked(func() { f.failures[event] = errs })
}

// mirror returns a mirror from the fake database to the fake target, with edits of the default Config.
func (f *fixture) mirror(edits ...func(*Config)) *Mirror {
	f.Helper()
	cfg := Defaults()
	cfg.Source = "fake://"
	for _, edit := range edits {
		edit(&cfg)
	}
	m, err := NewFor(cfg, fakeTarget{f: f})
	f.must(err)
	return m
}

func once(c *Config) { c.Once = true }

// start runs a mirror until the test ends, and gives it time to start. The channel receives the result of Run.
func (f *fixture) start(m *Mirror) <-chan error {
	ctx, cancel := context.WithCancel(f.Context())
	result := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { result <- m.Run(ctx) })
	f.Cleanup(func() {
		cancel()
		running.Wait()
	})
	f.wait()
	return result
}

// wait gives a process the time to read its metastore, act on it and make an idle checkpoint.
func (*fixture) wait() {
	time.Sleep(10 * time.Second)
	synctest.Wait()
}

// wantEvents compares the events since the last call with want. It ignores every event that is not among the given ones.
func (f *fixture) wantEvents(among []string, want ...string) {
	f.Helper()
	var got []string
	f.locked(func() { got, f.events = f.events, nil })
	got = slices.DeleteFunc(got, func(event string) bool { return among != nil && !slices.Contains(among, event) })
	if !slices.Equal(got, want) {
		f.Fatalf("the events are %q, want %q", got, want)
	}
}

// wantState checks the status in the metastore and the target's position, and returns the status.
func (f *fixture) wantState(state metastore.State, position string) metastore.Status {
	f.Helper()
	status, err := f.store.Status(f.Context())
	f.must(err)
	var at string
	f.locked(func() { at = f.stored.Position.Token })
	if status.State != state || at != position {
		f.Fatalf("the mirror is %s (%s) at %q, want %s at %q", status.State, status.Error, at, state, position)
	}
	return status
}

func (f *fixture) lastOpen() (last sourceOpen) {
	f.locked(func() { last = f.opens[len(f.opens)-1] })
	return last
}

type fakeDatabase struct {
	driver.Database
	f *fixture
}

func (fakeDatabase) Info() driver.SourceInfo { return driver.SourceInfo{DefaultName: "shop"} }

func (d fakeDatabase) Open(ctx context.Context, opts driver.SourceOptions) (driver.Conn, error) {
	return d.OpenDatabase(ctx, opts)
}

func (d fakeDatabase) OpenDatabase(_ context.Context, opts driver.SourceOptions) (driver.DatabaseConn, error) {
	d.f.locked(func() { d.f.opens = append(d.f.opens, sourceOpen{opts, time.Now()}) })
	if err := d.f.note("open source"); err != nil {
		return nil, err
	}
	return &fakeConn{f: d.f, opts: opts}, nil
}

type fakeConn struct {
	driver.DatabaseConn
	f    *fixture
	opts driver.SourceOptions
}

func (*fakeConn) Identity(context.Context) (string, error)                    { return "fake", nil }
func (*fakeConn) CheckOwner(context.Context, string, envelope.Position) error { return nil }
func (*fakeConn) Confirm(envelope.Position)                                   {}
func (c *fakeConn) CheckServer(context.Context) error                         { return c.f.note("check server") }
func (c *fakeConn) Claim(context.Context, string) error                       { return c.f.note("claim source") }
func (c *fakeConn) Close()                                                    { _ = c.f.note("close source") }

func (*fakeConn) Differs(_ context.Context, identity string, at envelope.Checkpoint) (string, error) {
	return driver.CompareIdentity("fake", identity, at), nil
}

func (*fakeConn) Tables(context.Context, envelope.Checkpoint) ([]*envelope.Table, error) {
	return nil, nil
}

// Read delivers positions alone. A failure of the event "read" ends it at any time.
func (c *fakeConn) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	var oldest uint64
	c.f.locked(func() { oldest = c.f.oldest })
	event := "stream"
	if from.IsZero() {
		event = "snapshot"
	} else if at, _ := strconv.ParseUint(from.Position.Token, 10, 64); at < oldest {
		return envelope.ErrNeedsSnapshot
	}
	if err := c.f.note(event); err != nil {
		return err
	}
	return retry.Poll(ctx, 100*time.Millisecond, func() (bool, error) {
		ends, end := c.opts.Once || c.opts.Before != 0, c.opts.Before
		if end == 0 {
			c.f.locked(func() { end = c.f.head })
		}
		if err := c.f.nextFailure("read"); err != nil || (!ends && !to.Due()) {
			return false, err
		}
		at := envelope.Position{Source: "fake", Token: strconv.FormatUint(end, 10)}
		return ends, to.Commit(ctx, envelope.Checkpoint{Position: at})
	})
}

// fakeTarget holds one mirror, with its checkpoints and its metastore, and has no staging area.
type fakeTarget struct {
	driver.Target
	f *fixture
}

func (fakeTarget) Info() driver.TargetInfo { return driver.TargetInfo{} }

func (fakeTarget) Mirrors(context.Context) ([]driver.MirrorRef, error) {
	return []driver.MirrorRef{{Name: "shop"}}, nil
}

func (t fakeTarget) Storage(driver.TargetOptions) (driver.Storage, error) {
	return fakeStorage{f: t.f}, nil
}

type fakeStorage struct {
	driver.Storage
	f *fixture
}

func (fakeStorage) Layout() driver.Layout {
	return driver.Layout{Key: "fake", Route: []metrics.Stage{{Name: metrics.FileStage}}, CheckpointInterval: time.Second}
}

func (s fakeStorage) Metastore(context.Context) (*metastore.Store, error) { return &s.f.store, nil }
func (s fakeStorage) Open(run driver.RunOptions) driver.Writer            { return fakeWriter{s.f, run} }

func (s fakeStorage) Drop(context.Context, bool) ([]string, error) {
	return nil, s.f.note("drop target")
}

func (s fakeStorage) State(context.Context) (state driver.State, _ error) {
	s.f.locked(func() { state.Checkpoint = s.f.stored })
	return state, nil
}

func (s fakeStorage) Binding(context.Context) (b driver.Binding, _ error) {
	s.f.locked(func() { b.Filled, b.Definition = !s.f.stored.IsZero(), s.f.backup })
	return b, nil
}

type fakeWriter struct {
	f   *fixture
	run driver.RunOptions
}

func (w fakeWriter) Connect(context.Context) (driver.Session, error) { return fakeSession(w), nil }
func (w fakeWriter) Close() error                                    { return w.f.note("close target") }

type fakeSession fakeWriter

func (s fakeSession) FindLog(_ context.Context, newSlot string, _ bool) (driver.Log, error) {
	return driver.Log{Slot: newSlot}, s.f.note("find log")
}

func (s fakeSession) Resume(context.Context, driver.ResumeOptions) (_ string, at envelope.Checkpoint, _ error) {
	s.f.locked(func() { at = s.f.stored })
	return "", at, s.f.note("resume target")
}

func (s fakeSession) Prepare(ctx context.Context, _ driver.PrepareOptions) error {
	if err := s.f.nextFailure("open warehouse"); err != nil {
		return s.run.OpenFailed(err)
	}
	if err := s.f.note("prepare target"); err != nil {
		return err
	}
	return s.run.BackUp(ctx, nil, func(_ context.Context, definition string) error {
		s.f.locked(func() { s.f.backup = definition })
		return nil
	})
}

func (s fakeSession) Sink(context.Context) (sink.Sink, error) { return fakeSink{session: s}, nil }
func (fakeSession) Incomplete(context.Context) error          { return nil }
func (s fakeSession) Close()                                  { _ = s.f.note("close session") }

func (fakeSession) Apply(ctx context.Context, drained <-chan struct{}) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-drained:
		return nil
	}
}

func (s fakeSession) CheckLog(context.Context) (err error) {
	s.f.locked(func() {
		if s.f.logLost {
			err = sink.ErrLost
		}
	})
	return err
}

func (s fakeSession) CatchUp(ctx context.Context) error {
	var stuck bool
	s.f.locked(func() { stuck = s.f.stuck })
	if stuck {
		<-ctx.Done()
		return ctx.Err()
	}
	return s.f.note("catch up")
}

type fakeSink struct {
	sink.Sink
	session fakeSession
}

func (s fakeSink) Cut(_ context.Context, at envelope.Checkpoint) error {
	s.session.f.locked(func() { s.session.f.stored = at })
	s.session.run.Stored()
	return nil
}
