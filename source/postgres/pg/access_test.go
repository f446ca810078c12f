package pg

import (
	"strings"
	"testing"
)

func TestIAMNeedsTLSAndVerifiesByDefault(t *testing.T) {
	t.Setenv("PGSSLMODE", "disable")
	cfg, err := ParseURL("postgres://u@db.invalid/d?aws_iam=true")
	if err != nil || cfg.TLSConfig.InsecureSkipVerify || cfg.TLSConfig.ServerName != "db.invalid" || len(cfg.Fallbacks) > 0 {
		t.Errorf("the default is %+v: %v", cfg, err)
	}
	for url, want := range map[string]string{
		"postgres://u@db.invalid/d?aws_iam=true&sslmode=disable":            "needs TLS",
		"postgres://u@db.invalid/d?aws_iam=true&sslmode=allow":              "needs TLS",
		"postgres://u@db.invalid/d?sslmode=prefer&aws_iam=true":             "needs TLS",
		"postgres://u@a.invalid,b.invalid/d?aws_iam=true":                   "one host",
		"postgres://u@/d?host=/run&ssh_host=b&ssh_user=u&ssh_key_file=/key": "Unix socket",
	} {
		if _, err := ParseURL(url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", url, err)
		}
	}
}
