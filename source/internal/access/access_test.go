package access

import (
	"maps"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

func parameters(query string) map[string]string {
	all := map[string]string{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return all
}

const bastion = "ssh_host=Bastion&ssh_user=u&ssh_key_file=/key"

func TestOwnParametersAreTakenAndOthersLeft(t *testing.T) {
	given := parameters(bastion + "&aws_iam=TRUE&search_path=x")
	a, err := TakeParameters(given)
	if err != nil || a.Bastion() != "bastion:22" || !a.UsesIAM() || !maps.Equal(given, parameters("search_path=x")) {
		t.Errorf("got %q and IAM=%t, and left %v: %v", a.Bastion(), a.UsesIAM(), given, err)
	}
}

func TestMistakesAreNamedAsTheUserSpellsThem(t *testing.T) {
	pin := "&ssh_host_key=SHA256:" + strings.Repeat("+", 43)
	for query, setting := range map[string]string{
		"ssh_user=u&ssh_host=":                     sshUser,
		"ssh_host=b&ssh_user=u":                    sshKeyFile,
		bastion + "&ssh_host=u:hunter2@b":          sshHost,
		bastion + "&ssh_host=b:22":                 sshHost,
		bastion + "&ssh_port=65536":                sshPort,
		bastion + "&ssh_host_key=MD5:00":           sshHostKey,
		bastion + pin + "&ssh_known_hosts_file=/k": sshHostKey,
		"aws_iam=yes":                              awsIAM,
		"aws_region=us-east-1":                     awsRegion,
	} {
		_, err := TakeParameters(parameters(query))
		if err == nil || !strings.HasPrefix(err.Error(), setting+" ") || check.Split(err).Fix == "" || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", query, err)
		}
		config, report := properties.Set{}, new(properties.Report)
		for name, value := range parameters(query) {
			config[asProperty(name)] = value
		}
		ReadProperties(config.Section(report).Read(Definitions), false)
		if len(report.Errors) != 1 || report.Errors[0].Key != asProperty(setting) || strings.Contains(report.Errors[0].String(), "_") {
			t.Errorf("%v gives %v", config, report.Errors)
		}
	}
	for _, misspelt := range []string{"ssh_hots=b", "SSH_HOST=b", "ssh-host=b", "aws_iam_auth=true"} {
		if _, err := TakeParameters(parameters(misspelt)); err == nil {
			t.Errorf("%s is accepted", misspelt)
		}
	}
}

func TestTokenIsForTheRegionOfItsEndpoint(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "own-1", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	for host, region := range map[string]string{
		"db.c1.eu-west-1.rds.amazonaws.com":                 "eu-west-1",
		"DB.cluster-c1.US-GOV-WEST-1.rds.amazonaws.com":     "us-gov-west-1",
		"my-db-1.proxy-c1.ap-southeast-2.rds.amazonaws.com": "ap-southeast-2",
		"db.c1.rds.cn-north-1.amazonaws.com.cn":             "cn-north-1",
		"db.c1.cn-northwest-1.rds.amazonaws.com.cn":         "cn-northwest-1",
		"db.eu-west-1.invalid":                              "own-1",
	} {
		a, _ := TakeParameters(parameters("aws_iam=true"))
		token, err := a.Token(t.Context(), host+":5432", "a user")
		query, _ := url.ParseQuery(strings.TrimPrefix(token, host+":5432/?"))
		if err != nil || query.Get("DBUser") != "a user" || !strings.HasSuffix(query.Get("X-Amz-Credential"), "/"+region+"/rds-db/aws4_request") {
			t.Errorf("%s gets %s: %v", host, token, err)
		}
	}
}
