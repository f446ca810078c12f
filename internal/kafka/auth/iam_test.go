package auth

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

// fakeAWS leaves the SDK only static keys, and an STS on loopback whose session token tells what was asked.
func fakeAWS(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch role := r.FormValue("RoleArn"); role {
		case "denied":
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>hunter</Message></Error></ErrorResponse>", http.StatusForbidden)
		case "down":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
			scope := strings.Split(credential, "/")
			fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>hunter</SecretAccessKey>
				<SessionToken>%s,%s,%s,%s,%s</SessionToken><Expiration>2200-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
				scope[0], scope[2], role, r.FormValue("RoleSessionName"), r.FormValue("ExternalId"))
		}
	}))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": server.URL, "AWS_MAX_ATTEMPTS": "1",
		"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "hunter", "AWS_CONFIG_FILE": write(t, ""),
		"AWS_SHARED_CREDENTIALS_FILE": write(t, "[p]\naws_access_key_id=PROFILE\naws_secret_access_key=hunter\n"),
	} {
		t.Setenv(name, value)
	}
}

func TestIAMSignsWithTheKeysThatAreAskedFor(t *testing.T) {
	fakeAWS(t)
	for options, want := range map[string]struct{ key, session string }{
		"":                 {"ENV", ""},
		"awsProfileName=p": {"PROFILE", ""},
		"awsRoleArn=r":     {"ROLE", "ENV,us-east-1,r,aws-msk-iam-auth,"},
		"awsRoleArn=r awsRoleSessionName=s awsStsRegion=us-west-2 awsRoleExternalId=x awsRoleAccessKeyId=OWN awsRoleSecretAccessKey=hunter": {"ROLE", "OWN,us-west-2,r,s,x"},
	} {
		check := func(form, credential, session string, err error) {
			if !strings.HasPrefix(credential, want.key+"/") || !strings.HasSuffix(credential, "/eu-west-1/kafka-cluster/aws4_request") || session != want.session {
				t.Errorf("%s with %q: signed by %q with %q: %v", form, options, credential, session, err)
			}
		}
		first, err := greeting(t, mustRead(t, login("AWS_MSK_IAM", options)...))
		var signed map[string]string
		err = errors.Join(err, json.Unmarshal([]byte(first), &signed))
		check("AWS_MSK_IAM", signed["x-amz-credential"], signed["x-amz-security-token"], err)

		first, err = greeting(t, mustRead(t, login("OAUTHBEARER", options, "sasl.login.callback.handler.class="+iamBearer)...))
		token, _ := base64.RawURLEncoding.DecodeString(strings.Trim(strings.TrimPrefix(first, "n,,\x01auth=Bearer "), "\x01"))
		_, rawQuery, _ := strings.Cut(string(token), "?")
		query, _ := url.ParseQuery(rawQuery)
		check("OAUTHBEARER", query.Get("X-Amz-Credential"), query.Get("X-Amz-Security-Token"), err)
	}
}

func TestOnlyAnOutageOfAWSIsTransient(t *testing.T) {
	fakeAWS(t)
	for options, mayPass := range map[string]bool{"awsProfileName=absent": false, "awsRoleArn=denied": false, "awsRoleArn=down": true} {
		_, err := greeting(t, mustRead(t, login("AWS_MSK_IAM", options)...))
		if err == nil || errors.Is(err, kafka.ErrUnreachable) != mayPass || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", options, err)
		}
	}
}
