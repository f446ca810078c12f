package auth

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/kafka"
)

func TestTheRequestForAToken(t *testing.T) {
	// The token tells what was asked.
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s|%s|%s|%s"}`, id, secret, r.FormValue("scope"), r.FormValue("audience"))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trust := `ssl.truststore.location="` + write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))) + `"`
	const client = `clientId=a clientSecret="s+/" scope="x y" `
	at := endpointKey + "=" + server.URL
	for want, properties := range map[string][]string{
		"a|s+/|x y|\x01pool=p": login("OAUTHBEARER", client+"extension_pool=p "+trust, at),
		"a|s%2B%2F|x y|":       login("OAUTHBEARER", client+trust, at, "sasl.oauthbearer.header.urlencode=true"),
		"b|t|z|": login("OAUTHBEARER", client+trust, at,
			"sasl.oauthbearer.client.credentials.client.id=b", "sasl.oauthbearer.client.credentials.client.secret=t", "sasl.oauthbearer.scope=z"),
		"c|u|v|w\x01pool=q": login("OAUTHBEARER", `oauth.client.id=c oauth.client.secret=u oauth.scope=v oauth.audience=w oauth.sasl.extension.pool=q
			oauth.token.endpoint.uri="`+server.URL+`" oauth.`+trust, "sasl.login.callback.handler.class="+strimziBearer),
	} {
		if got, err := greeting(t, mustRead(t, properties...)); got != "n,,\x01auth=Bearer "+want+"\x01\x01" {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	if _, err := greeting(t, mustRead(t, login("OAUTHBEARER", client, at)...)); err == nil || !strings.Contains(err.Error(), "is not trusted") || errors.Is(err, kafka.ErrUnreachable) {
		t.Errorf("without the authority: %v", err)
	}
}

func TestOnlyAnOutageOfTheEndpointIsTransient(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/503")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		if status != http.StatusOK {
			fmt.Fprint(w, `{"error":"hunter","error_description":"hunter"}`)
		}
	}))
	defer server.Close()
	for path, mayPass := range map[string]bool{"200": false, "307": false, "401": false, "404": false, "429": true, "503": true, "hangup": true} {
		_, err := greeting(t, mustRead(t, login("OAUTHBEARER", "clientId=a clientSecret=hunter", endpointKey+"="+server.URL+"/"+path+"?key=hunter")...))
		if err == nil || errors.Is(err, kafka.ErrUnreachable) != mayPass || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestATokenIsKeptThenReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made int
		var down bool
		cache := tokenCache{fetch: func(context.Context) (string, time.Time, error) {
			if down {
				return "", time.Time{}, kafka.ErrUnreachable
			}
			made++
			return strconv.Itoa(made), time.Now().Add(100 * time.Second), nil
		}}
		for i, step := range []struct {
			wait time.Duration
			down bool
			want string
		}{{0, false, "1"}, {79, false, "1"}, {2, false, "2"}, {99, true, "2"}, {2, true, ""}, {0, false, "3"}} {
			time.Sleep(step.wait * time.Second)
			down = step.down
			if got, err := cache.get(t.Context()); got != step.want || (err != nil) != (got == "") {
				t.Errorf("step %d: got %q, %v", i, got, err)
			}
		}
	})
}

func TestATokenFileIsReadAgainIfItIsAllowed(t *testing.T) {
	jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1}`))
	path := write(t, jwt+".first\n")
	properties := login("OAUTHBEARER", "", endpointKey+"=file:"+path)
	t.Setenv("KAFKA_OPTS", "-D"+allowedURLs+"=file:/other,file:"+path)
	m := mustRead(t, properties...)
	if err := os.WriteFile(path, []byte(jwt+".second\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := greeting(t, m); !strings.Contains(got, jwt+".second\x01") {
		t.Errorf("got %q, %v", got, err)
	}
	t.Setenv("KAFKA_OPTS", "-D"+allowedURLs+"=file:/other")
	if _, err := read(properties...); err == nil || !strings.Contains(err.Error(), allowedURLs) {
		t.Errorf("a URL that is not listed: %v", err)
	}
}
