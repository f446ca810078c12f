package auth

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// tokenCache shares a token between connections. Each connection asks again when the broker ends its session, so no
// background refresh is needed.
type tokenCache struct {
	fetch func(context.Context) (token string, expiry time.Time, err error)

	mu            sync.Mutex // held while fetching, so that one request serves all who wait
	token         string
	renew, expiry time.Time
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.renew) {
		return c.token, nil
	}
	token, expiry, err := c.fetch(ctx)
	now := time.Now()
	switch {
	case err == nil:
		c.token, c.expiry, c.renew = token, expiry, now.Add(expiry.Sub(now)/5*4)
	case now.Before(c.expiry):
		// The old token is still valid, and is used while the endpoint is down.
		c.renew = now.Add(c.expiry.Sub(now) / 2)
	default:
		return "", err
	}
	return c.token, nil
}

// tokenFile is a file that holds a token. It is read at each login, since another program replaces it.
type tokenFile struct{ path, setting string }

func (f tokenFile) read(context.Context) (string, error) {
	content, err := properties.ReadBytes(f.path)
	if err != nil {
		return "", check.Errorf("the token cannot be read: %w", err).WithFix("check %s", f.setting)
	}
	// Only a JWT is sent, so that a config cannot pass just any file to a broker.
	token := strings.TrimSpace(string(content))
	if _, ok := jwtExpiry(token); !ok {
		return "", check.Errorf("%s does not hold a JWT alone", f.path).WithFix("check %s", f.setting)
	}
	return token, nil
}

// jwtExpiry returns a token's expiry, and whether the token is a JWT. The time is zero if the token does not expire.
func jwtExpiry(token string) (expiry time.Time, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || strings.ContainsAny(token, " \r\n") {
		return time.Time{}, false
	}
	var claims struct{ Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return time.Time{}, false
	}
	if claims.Exp > 0 {
		expiry = time.Unix(int64(claims.Exp), 0)
	}
	return expiry, true
}
