package server

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/oidctest"
	"github.com/weft/weft/store"
)

func TestEveryRouteRefusesABadToken(t *testing.T) {
	s := newSite(t)
	sign := func(secret string, life time.Duration) string {
		claims := oidctest.Claims{"sub": "alice", "role": "developer", "exp": time.Now().Add(life).Unix()}
		return oidctest.Sign(t, jose.HS256, []byte(secret), claims)
	}
	payload := strings.Split(sign(siteAuth.JWTSecret, time.Hour), ".")[1]
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + payload + "."
	bearing := func(token string) visitor { return s.anonymous().with("Authorization", "Bearer "+token) }
	bearing(sign(siteAuth.JWTSecret, time.Hour)).get("/me").has("owner", "alice", "roles", "[developer]")
	for _, token := range []string{
		"",
		sign(siteAuth.JWTSecret, -time.Hour),
		unsigned,
		sign("another-secret-of-thirty-two-bytes", time.Hour),
	} {
		for _, r := range new(Server).routes() {
			if r.Traits&httpx.Public != 0 {
				continue
			}
			if got := bearing(token).do(pathParameter.ReplaceAllString(r.Pattern, "x"), bodyOf(r, nil)).is(401); got.header.Get("WWW-Authenticate") != "Bearer" {
				got.failf("want WWW-Authenticate")
			}
		}
	}
	s.anonymous().get("/ok").is(200)
	s.anonymous().get("/ready").is(200)
	s.anonymous().get("/").is(200, "<html")
}

func TestAHookMustNameAnOwner(t *testing.T) {
	v := newSite(t, func(c *Config) {
		c.Auth = func(r *http.Request) (auth.Identity, error) {
			err := map[string]error{"stranger": errors.New("who are you"), "unlucky": auth.ErrUnavailable}[r.Header.Get("Name")]
			return auth.Identity{Owner: r.Header.Get("Name")}, err
		}
	}).anonymous()
	v.with("Name", "carol").get("/me").has("owner", "carol", "roles", "[]")
	v.get("/me").is(401, "no valid owner")
	v.with("Name", "stranger").get("/me").is(401)
	v.with("Name", "unlucky").get("/me").is(503)
}

func TestAForeignPageCannotDriveALocalServer(t *testing.T) {
	s := newSite(t, withoutAuth, func(c *Config) { c.Hosts = []string{"weft.test"} })
	local := s.anonymous()
	local.get("/me").has("owner", "local", "roles", "[developer]")
	for host, status := range map[string]int{
		"localhost:8123": 200, "[::1]:8123": 200, "WEFT.test:80": 200, "rebound.test": 403, "localhost.rebound.test": 403, "192.0.2.1": 403,
	} {
		local.with("Host", host).get("/me").is(status)
	}
	for _, page := range []visitor{
		local.with("Origin", "https://foreign.test"),
		local.with("Origin", "null"),
		local.with("Origin", "http://127.0.0.1:3000"),
		local.with("Sec-Fetch-Site", "cross-site").with("Sec-Fetch-Dest", "iframe"),
		local.with("Host", "rebound.test").with("Origin", "http://rebound.test").with("Sec-Fetch-Site", "same-origin"),
	} {
		page.with("Content-Type", "text/plain").chat("s", "hi").is(403)
		page.get("/threads/s").is(403)
		if got := page.do("OPTIONS /chat", "").is(403); got.header.Get("Access-Control-Allow-Origin") != "" {
			got.failf("want no CORS")
		}
	}
	local.post("/threads/count", "").has("", "0")
	local.with("Origin", s.web.URL).chat("s", "hi").is(200)
	local.with("Origin", "http://localhost:3000").chat("s", "hi").is(403, "localhost:3000", "server.origins")
}

func TestCORSIsByAllowList(t *testing.T) {
	s := newSite(t, func(c *Config) { c.Origins = []string{"https://App.test/", "https://other.test:443"} })
	for _, origin := range []string{"https://app.test", "https://other.test"} {
		page := s.anonymous().with("Origin", origin)
		got := page.with("Access-Control-Request-Headers", "authorization").do("OPTIONS /chat", "").is(204)
		if got.header.Get("Access-Control-Allow-Origin") != origin || got.header.Get("Access-Control-Allow-Headers") != "authorization" {
			t.Errorf("got %v", got.header)
		}
		if got := page.get("/me").is(401); got.header.Get("Access-Control-Allow-Origin") != origin {
			t.Error("the page cannot read its error")
		}
	}
	s.as("alice").with("Origin", "http://localhost:3000").get("/me").is(403, "server.origins")
	s.as("alice").with("Host", "any.test").get("/me").is(200)
}

func TestAnUnlistedPageCannotUseTheCookie(t *testing.T) {
	s := newSite(t, func(c *Config) {
		c.Auth = must(auth.New(auth.Config{JWTSecret: siteAuth.JWTSecret, Cookie: "session"}))
	})
	v := s.anonymous().with("Cookie", "session="+strings.TrimPrefix(s.as("alice").header.Get("Authorization"), "Bearer "))
	v.get("/me").is(200)
	v.with("Origin", "http://localhost:3000").get("/me").is(403)
}

func TestABadConfigIsRefused(t *testing.T) {
	for want, cfg := range map[string]Config{
		"no Graphs":     {},
		"needs an App":  {Graphs: map[string]Graph{"a": {}}},
		"the Default":   {Default: "b"},
		"not an origin": {Origins: []string{"*"}},
		"negative":      {Retention: Retention{Events: -1}},
		"WebhookAllow":  {WebhookAllow: []string{"10.0.0.0/99"}},
		"whsec_":        {WebhookSecret: "hunter2"},
		"empty role":    {Graphs: map[string]Graph{"a": {App: counter(), Roles: []string{""}}}},
		"SQLite":        {Store: new(store.Memory)},
	} {
		if cfg.Graphs == nil && want != "no Graphs" {
			cfg.Graphs = map[string]Graph{"a": {App: counter()}}
		}
		if _, err := New(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
