//go:build interop

package faults

import (
	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// The names of the links.
const (
	postgres  = "Postgres"
	kafka     = "Kafka"
	s3        = "S3"
	snowflake = "Snowflake"
)

// A path is one way for changes to take.
type path struct {
	name  string
	setUp func(*trial) subject
	// copying are the points of the first copy, in order, up to the one that commits it.
	// streaming are those that come again and again afterwards.
	copying, streaming []fault.Point
}

type points = []fault.Point

var (
	topics = path{
		"topics", atLeastOnceTopics,
		points{fault.CreateSlot, fault.CopyChunk, fault.Produce},
		points{fault.Produce, fault.Confirm},
	}
	topicsOnce = path{
		"topics-exactly-once", exactlyOnceTopics,
		points{fault.CreateSlot, fault.CopyChunk, fault.Produce},
		points{fault.Produce, fault.EndTransaction, fault.Confirm},
	}
	s3Sink = path{
		"s3-sink", sinkOfTopics,
		points{fault.CreateSlot, fault.CopyChunk, fault.Produce, fault.PutObject},
		points{fault.ProduceOffset, fault.PutObject, fault.CommitOffsets},
	}
	direct = path{
		"mirror", mirrorOn(rig.Setup{Stage: rig.Bucket, Target: rig.DuckDB}, false),
		points{fault.CreateSlot, fault.CopyChunk, fault.PutData, fault.PutManifest},
		points{fault.PutData, fault.PutManifest, fault.Confirm, fault.GetData},
	}
	throughKafka = path{
		"mirror-kafka", mirrorOn(rig.Setup{Stage: rig.Bucket, Target: rig.DuckDB}, true),
		points{fault.ProduceControl, fault.CreateSlot, fault.CopyChunk, fault.Produce, fault.PutData, fault.PutManifest},
		points{fault.Produce, fault.ProduceControl, fault.Confirm, fault.PutData, fault.PutManifest},
	}
	emulated = path{
		"mirror-snowflake", mirrorOn(rig.Setup{Stage: rig.Bucket, Target: rig.Emulated}, false),
		points{fault.Statement, fault.CreateSlot, fault.CopyChunk, fault.PutData, fault.PutManifest},
		points{fault.PutData, fault.PutManifest, fault.Statement},
	}
	iceberg = path{
		"iceberg", mirrorOn(rig.Setup{Target: rig.LakeInBucket}, false),
		points{fault.CommitMetaLog, fault.CreateSlot, fault.CopyChunk, fault.PutData},
		points{fault.PutData, fault.CommitMetaLog, fault.CommitChangelog, fault.Confirm},
	}
)
