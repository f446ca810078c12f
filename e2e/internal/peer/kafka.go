package peer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

const (
	kafkaVersion = "4.4.0"
	slf4j        = "org.slf4j:slf4j-simple:1.7.36"
)

const brokerProperties = `
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%s,CONTROLLER://127.0.0.1:%d
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:%[2]d
log.dirs=%s
num.partitions=3
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.index.size.max.bytes=65536
log.cleaner.dedupe.buffer.size=16777216
`

// StartKafka starts Apache Kafka, with three partitions a topic.
func StartKafka(ctx context.Context) (*Server, error) {
	s, err := newServer(ctx, "kafka")
	if err != nil {
		return nil, err
	}
	return s, s.startKafka(ctx, kafkaExtras{})
}

// kafkaExtras are what a broker has beyond brokerProperties.
type kafkaExtras struct {
	// listeners, each with a comma in front, follow the plaintext one. ports are theirs.
	listeners  string
	ports      []int
	properties string
	// format and java are arguments of the storage tool, and of the broker's JVM.
	format, java []string
}

func (s *Server) startKafka(ctx context.Context, extra kafkaExtras) error {
	lib, err := jars(ctx, "kafka", "org.apache.kafka:kafka_2.13:"+kafkaVersion, slf4j)
	if err != nil {
		return err
	}
	controller, err := child.FreePort(ctx)
	if err != nil {
		return err
	}
	properties := filepath.Join(s.dir, "server.properties")
	text := fmt.Sprintf(brokerProperties, s.Address+extra.listeners, controller, filepath.Join(s.dir, "data")) + extra.properties
	if err := os.WriteFile(properties, []byte(text), 0o600); err != nil {
		return err
	}
	format := javaArgs(lib, "kafka.tools.StorageTool", "format", "-t", "dGFpbHJhY2UtY2x1c3Rlcg", "-c", properties)
	if err := toolcache.Run(ctx, "java", append(format, extra.format...)...); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "java", javaArgs(lib, append(extra.java, "kafka.Kafka", properties)...)...)
	return s.start(ctx, cmd, func(ctx context.Context) error {
		client, err := kafka.Dial(ctx, []string{s.Address})
		if err != nil {
			return err
		}
		client.Close()
		for _, port := range extra.ports { // they open one by one
			if err := child.Listening(port)(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}
