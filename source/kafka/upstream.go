package kafka

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// UpstreamToken returns the producer's own token at a position that a Source has committed.
func UpstreamToken(at envelope.Position) string {
	_, token, _ := strings.Cut(at.Token, " ")
	return token
}
