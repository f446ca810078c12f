package debezium

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"
)

// Inbox gathers the signals that do not come through the source's log. Each signal stays in its channel until
// Acknowledge, so a crash repeats a signal and never loses one.
type Inbox struct {
	settings *SignalSettings
	log      *slog.Logger
	kafka    *kafkaChannel

	fileRead time.Time
	// fileTaken is the start of the file, as far as it has been polled and not yet acknowledged.
	fileTaken []byte
}

// OpenInbox connects to the channels that are enabled.
func OpenInbox(ctx context.Context, s *Settings, log *slog.Logger) (in *Inbox, err error) {
	in = &Inbox{settings: &s.Signals, log: log}
	if s.Signals.kafka != nil {
		in.kafka, err = openKafkaChannel(ctx, s.Signals.kafka)
	}
	return in, err
}

// Close disconnects from the channels.
func (in *Inbox) Close() {
	if in.kafka != nil {
		in.kafka.client.Close()
	}
}

// Poll returns the signals that have arrived, without waiting.
func (in *Inbox) Poll() (signals []Signal, err error) {
	var texts [][]byte
	if in.kafka != nil {
		texts = in.kafka.poll(in.log)
	}
	if in.settings.file != "" && in.fileTaken == nil && time.Since(in.fileRead) >= in.settings.fileInterval {
		if in.fileTaken, err = in.readFile(); err != nil {
			return nil, err
		}
		in.fileRead, texts = time.Now(), append(texts, bytes.Split(bytes.TrimPrefix(in.fileTaken, []byte("\uFEFF")), []byte("\n"))...)
	}
	for _, text := range texts {
		var signal Signal
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		if err := unmarshal(text, &signal); err != nil {
			in.log.Warn("a signal is ignored", "cause", err, "fix", `write {"id": ..., "type": ..., "data": {...}}`)
			continue
		}
		signals = append(signals, signal)
	}
	return signals, nil
}

func (in *Inbox) readFile() ([]byte, error) {
	content, err := os.ReadFile(in.settings.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read signal.file: %w", err)
	}
	if len(content) == 0 {
		return nil, nil
	}
	return content, nil
}

// Unacknowledged reports whether anything has been polled since the last Acknowledge.
func (in *Inbox) Unacknowledged() bool {
	return in.fileTaken != nil || (in.kafka != nil && in.kafka.taken > 0)
}

// Acknowledge removes the signals that have been polled from their channels. Their effects must have been stored.
func (in *Inbox) Acknowledge(ctx context.Context) error {
	if in.fileTaken != nil {
		content, err := in.readFile()
		if err == nil {
			err = os.WriteFile(in.settings.file, bytes.TrimPrefix(content, in.fileTaken), 0o600)
		}
		if err != nil {
			return fmt.Errorf("empty signal.file: %w", err)
		}
		in.fileTaken = nil
	}
	if in.kafka != nil {
		return in.kafka.commit(ctx)
	}
	return nil
}
