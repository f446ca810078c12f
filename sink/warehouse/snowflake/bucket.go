package snowflake

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

type object = map[string]any

// BucketDocuments returns what lets Tailrace write a Layout's stage, and Snowflake hear of it and read it.
func BucketDocuments(l Layout, k driver.CloudIDs) []driver.Document {
	if l.Stage.Bucket == "" {
		return nil
	}
	own := l.Stage.Join(l.Mirror)
	batches := own.Join(stage.Dir).Path + "/"
	bucket := "arn:aws:s3:::" + own.Bucket
	literal := strings.NewReplacer("$", "${$}", "*", "${*}", "?", "${?}").Replace
	policy := func(statements ...object) object {
		for _, s := range statements {
			s["Effect"] = "Allow"
		}
		return object{"Version": "2012-10-17", "Statement": statements}
	}
	access := func(prefix string, actions ...string) []object {
		return []object{
			{"Action": actions, "Resource": bucket + "/" + literal(prefix) + "*"},
			{"Action": "s3:ListBucket", "Resource": bucket, "Condition": object{"StringLike": object{"s3:prefix": literal(prefix) + "*"}}},
		}
	}
	// Unless it may list the bucket as a whole, S3 answers a read of a missing object with a refusal.
	writer := access(own.Path+"/", "s3:GetObject", "s3:PutObject", "s3:DeleteObject")
	delete(writer[1], "Condition")

	var documents []driver.Document
	add := func(name, purpose string, content object) {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(content) // it holds only text
		documents = append(documents, driver.Document{name, purpose, strings.TrimSpace(text.String())})
	}
	add("writer-policy", "The IAM policy of whoever runs Tailrace.", policy(writer...))
	add("reader-policy", "The IAM policy of the integration's role.",
		policy(append(access(batches, "s3:GetObject", "s3:GetObjectVersion"), object{"Action": "s3:GetBucketLocation", "Resource": bucket})...))
	add("trust-policy", "That role's trust policy. DESCRIBE INTEGRATION gives its two values.", policy(object{
		"Action": "sts:AssumeRole", "Principal": object{"AWS": cmp.Or(k.UserARN, "<STORAGE_AWS_IAM_USER_ARN>")},
		"Condition": object{"StringEquals": object{"sts:ExternalId": cmp.Or(k.ExternalID, "<STORAGE_AWS_EXTERNAL_ID>")}},
	}))
	add("notification", "The bucket's notification, to be merged with any that it has. DESCRIBE PIPE gives the queue.", object{"QueueConfigurations": []object{{
		"Id": "tailrace-" + l.Mirror, "QueueArn": cmp.Or(k.Channel, "<NOTIFICATION_CHANNEL>"), "Events": []string{"s3:ObjectCreated:*"},
		"Filter": object{"Key": object{"FilterRules": []object{{"Name": "prefix", "Value": batches}}}},
	}}})
	return documents
}
