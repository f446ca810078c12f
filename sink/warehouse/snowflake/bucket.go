package snowflake

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

type jsonObject = map[string]any

// BucketDocuments returns the IAM policies and the bucket notification that let Tailrace write to the staging area, and
// let Snowflake learn of new files and read them.
func BucketDocuments(l Layout, k driver.CloudIDs) []driver.Document {
	if l.Stage.Bucket == "" {
		return nil
	}
	own := l.Stage.Join(l.Mirror)
	batches := own.Join(stage.Dir).Path + "/"
	bucket := "arn:aws:s3:::" + own.Bucket
	literal := strings.NewReplacer("$", "${$}", "*", "${*}", "?", "${?}").Replace
	policy := func(statements ...jsonObject) jsonObject {
		for _, s := range statements {
			s["Effect"] = "Allow"
		}
		return jsonObject{"Version": "2012-10-17", "Statement": statements}
	}
	access := func(prefix string, actions ...string) []jsonObject {
		return []jsonObject{
			{"Action": actions, "Resource": bucket + "/" + literal(prefix) + "*"},
			{"Action": "s3:ListBucket", "Resource": bucket,
				"Condition": jsonObject{"StringLike": jsonObject{"s3:prefix": literal(prefix) + "*"}}},
		}
	}
	// Unless the writer may list the whole bucket, S3 answers a read of a missing object with Access Denied.
	writer := access(own.Path+"/", "s3:GetObject", "s3:PutObject", "s3:DeleteObject")
	delete(writer[1], "Condition")

	var documents []driver.Document
	add := func(name, purpose string, content jsonObject) {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(content) // The content holds only text, so it always encodes.
		documents = append(documents, driver.Document{Name: name, Purpose: purpose, Text: strings.TrimSpace(text.String())})
	}
	add("writer-policy", "The IAM policy of whoever runs Tailrace.", policy(writer...))
	add("reader-policy", "The IAM policy of the integration's role.",
		policy(append(access(batches, "s3:GetObject", "s3:GetObjectVersion"),
			jsonObject{"Action": "s3:GetBucketLocation", "Resource": bucket})...))
	add("trust-policy", "That role's trust policy. DESCRIBE INTEGRATION gives its two values.", policy(jsonObject{
		"Action": "sts:AssumeRole", "Principal": jsonObject{"AWS": cmp.Or(k.UserARN, "<STORAGE_AWS_IAM_USER_ARN>")},
		"Condition": jsonObject{"StringEquals": jsonObject{"sts:ExternalId": cmp.Or(k.ExternalID, "<STORAGE_AWS_EXTERNAL_ID>")}},
	}))
	add("notification", "The bucket's notification, to be merged with any that it has. DESCRIBE PIPE gives the queue.",
		jsonObject{"QueueConfigurations": []jsonObject{{
			"Id": "tailrace-" + l.Mirror, "QueueArn": cmp.Or(k.Channel, "<NOTIFICATION_CHANNEL>"), "Events": []string{"s3:ObjectCreated:*"},
			"Filter": jsonObject{"Key": jsonObject{"FilterRules": []jsonObject{{"Name": "prefix", "Value": batches}}}},
		}}})
	return documents
}
