package binlog

import (
	"strings"
	"testing"
)

func TestIAMNeedsTLS(t *testing.T) {
	for mode, allowed := range map[string]bool{"disabled": false, "preferred": false, "required": true, "verify_identity": true} {
		_, err := ParseURL("mysql://u@db.invalid/d?aws_iam=true&ssl-mode=" + mode)
		if (err == nil) != allowed || (err != nil && !strings.Contains(err.Error(), "needs TLS")) {
			t.Errorf("the mode %s gives %v", mode, err)
		}
	}
}
