package fault

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The points of Kafka.
const (
	// Produce is to the topic of a table in the schema public.
	Produce        Point = "a write of records"
	ProduceControl Point = "a write to the control topic"
	// ProduceOffset is to a topic whose name ends in -offsets, in a request without a table's records.
	ProduceOffset  Point = "a write of a connector's offset"
	EndTransaction Point = "the end of a Kafka transaction"
	CommitOffsets  Point = "a consumer's commit"
)

// Kafka returns a link to a cluster of one broker, which then seems to be at the link's address.
func Kafka(t testing.TB, traps *Traps, server string) *Link {
	topics := new(sync.Map)
	return newLink(t, traps, server, func(l *Link) dialogue {
		return &kafkaDialogue{topics: topics, real: advertised(server), shown: advertised(l.Address)}
	})
}

// advertised returns an address as replies have it: the host, and then the port.
func advertised(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

type kafkaDialogue struct {
	real, shown []byte
	topics      *sync.Map // id → name
	asked       sync.Map  // correlation id → kafkaQuestion
}

type kafkaQuestion struct {
	request kmsg.Request
	point   Point
}

func readKafkaFrame(from *bufio.Reader) ([]byte, *kbin.Reader, error) {
	header, err := from.Peek(4)
	if err != nil {
		return nil, nil, err
	}
	frame := make([]byte, 4+binary.BigEndian.Uint32(header))
	_, err = io.ReadFull(from, frame)
	return frame, &kbin.Reader{Src: frame[4:]}, err
}

func (d *kafkaDialogue) request(from *bufio.Reader) ([]byte, Point, error) {
	frame, fields, err := readKafkaFrame(from)
	if err != nil {
		return nil, "", err
	}
	question := kafkaQuestion{request: kmsg.RequestForKey(fields.Int16())}
	question.request.SetVersion(fields.Int16())
	id := fields.Int32()
	fields.NullableString()
	if question.request.IsFlexible() { // the client's id, and then tags
		kmsg.SkipTags(fields)
	}
	switch request := question.request.(type) {
	case *kmsg.ProduceRequest:
		err = request.ReadFrom(fields.Src)
		question.point = d.pointOf(request)
	case *kmsg.EndTxnRequest:
		question.point = EndTransaction
	case *kmsg.OffsetCommitRequest:
		question.point = CommitOffsets
	}
	d.asked.Store(id, question)
	return frame, question.point, err
}

func (d *kafkaDialogue) pointOf(request *kmsg.ProduceRequest) (point Point) {
	for _, topic := range request.Topics {
		name := topic.Topic
		if known, ok := d.topics.Load(topic.TopicID); ok && name == "" {
			name = known.(string)
		}
		switch {
		case strings.Contains(name, ".public."):
			return Produce
		case strings.HasPrefix(name, "__tailrace-control."):
			point = ProduceControl
		case strings.HasSuffix(name, "-offsets"):
			point = ProduceOffset
		}
	}
	return point
}

func (d *kafkaDialogue) reply(from *bufio.Reader) ([]byte, Point, error) {
	frame, fields, err := readKafkaFrame(from)
	if err != nil {
		return nil, "", err
	}
	asked, _ := d.asked.LoadAndDelete(fields.Int32())
	question, _ := asked.(kafkaQuestion)
	switch request := question.request.(type) {
	case *kmsg.MetadataRequest:
		if request.IsFlexible() {
			kmsg.SkipTags(fields)
		}
		metadata := kmsg.MetadataResponse{Version: request.Version}
		err = metadata.ReadFrom(fields.Src)
		for _, topic := range metadata.Topics {
			if topic.Topic != nil {
				d.topics.Store(topic.TopicID, *topic.Topic)
			}
		}
	case *kmsg.FetchRequest: // whose records stay as they are
		return frame, "", nil
	}
	return bytes.ReplaceAll(frame, d.real, d.shown), question.point, err
}
