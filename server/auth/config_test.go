package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/oidctest"
)

func TestAnEmptyConfigIsNeverAnOpenServer(t *testing.T) {
	cfg := auth.Config{JWTSecret: "", HTTPClient: &http.Client{}}
	if _, err := auth.New(cfg); cfg.Enabled() || err == nil || !strings.Contains(err.Error(), "nothing to verify") {
		t.Errorf("Enabled is %v, and New gave %v", cfg.Enabled(), err)
	}
}

func TestEverySettingAloneEnablesAuth(t *testing.T) {
	for field := range reflect.TypeFor[auth.Config]().Fields() {
		var cfg auth.Config
		switch value := reflect.ValueOf(&cfg).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			value.SetString("x")
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		default:
			continue
		}
		if verify, err := auth.New(cfg); !cfg.Enabled() || verify == nil && err == nil {
			t.Errorf("%s alone leaves the server open", field.Name)
		}
	}
}

func TestMistakesInAConfigAreNamed(t *testing.T) {
	key := newEd25519()
	public := publicPEM(key)
	private := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: expect.Must(x509.MarshalPKCS8PrivateKey(key))}))
	for cause, cfg := range map[string]auth.Config{
		"nothing to verify":         {Issuer: "login", OwnerClaim: "user_id"},
		"needs an audience":         {Issuer: "https://a.example"},
		"needs an issuer":           {JWKSURL: "https://a.example/keys", Audience: "weft"},
		"JWKS URL is not valid":     {JWKSURL: "https://u:hush@a.example/keys", Issuer: "login", Audience: "weft"},
		"issuer's URL is not valid": {Issuer: "ftp://a.example", Audience: "weft"},
		"secret is PEM":             {JWTSecret: public},
		"not whole PEM":             {JWTPublicKey: public + public[:60]},
		"no readable key":           {JWTPublicKey: "-----BEGIN PUBLIC KEY-----\nhush\n-----END PUBLIC KEY-----"},
		"private key":               {JWTPublicKey: private},
		"at least 2048":             {JWTPublicKey: publicPEM(expect.Must(rsa.GenerateKey(rand.Reader, 1024)))},
		"kind of key":               {JWTPublicKey: publicPEM(expect.Must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader)))},
		"cannot name a header":      {JWTSecret: "hush", Header: "X-Token: "},
		"API key 1 is empty":        {APIKeys: []auth.APIKey{{Owner: "a"}}},
		"API key 1 holds a space":   {APIKeys: []auth.APIKey{{Key: "hush\n", Owner: "a"}}},
		"owner of API key 1":        {APIKeys: []auth.APIKey{{Key: "hush"}}},
		"1 and 2 are the same":      {APIKeys: []auth.APIKey{{Key: "hush", Owner: "a"}, {Key: "hush", Owner: "b"}}},
	} {
		if _, err := auth.New(cfg); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want an error with %q and no secret", err, cause)
		}
	}
}

func TestAPIKeys(t *testing.T) {
	verify := build(t, auth.Config{APIKeys: []auth.APIKey{
		{Key: "key-of-alice", Owner: "alice", Roles: []string{auth.Developer}},
		{Key: "key-of-the-operator", Owner: auth.LocalOwner},
	}})
	clear(accepted(t, verify, "key-of-alice", "alice").Roles)
	if !accepted(t, verify, "key-of-alice", "alice").Has(auth.Developer) {
		t.Error("a caller's change to the roles reached the next request")
	}
	accepted(t, verify, "key-of-the-operator", auth.LocalOwner)
	for _, token := range []string{"key-of-alic", "key-of-alice2", "KEY-OF-ALICE", sign("HS256", []byte{}, alice)} {
		refused(t, verify, token, "not one of this server's API keys")
	}
}

func TestAllKindsOfTokenAtOnce(t *testing.T) {
	issuer, key := oidctest.Start(t, oidctest.Config{}), newEd25519()
	cfg := auth.Config{
		JWTSecret: secret, JWTPublicKey: publicPEM(key), APIKeys: []auth.APIKey{{Key: "a.b.c", Owner: "robot"}},
		Issuer: issuer.URL, JWKSURL: issuer.URL + oidctest.KeysPath, Audience: "weft",
	}
	verify := build(t, cfg)
	accepted(t, verify, "a.b.c", "robot")
	accepted(t, verify, expect.Must(auth.Sign(cfg, auth.Identity{Owner: "alice"}, 0)), "alice")
	accepted(t, verify, sign("EdDSA", key, `{"sub":"bob","aud":"weft","iss":"`+issuer.URL+`"}`), "bob")
	if n := issuer.Requests(oidctest.KeysPath); n != 0 {
		t.Errorf("%d fetches before a token needed one", n)
	}
	accepted(t, verify, issuer.Token("carol", nil), "carol")
	if n := issuer.Requests(oidctest.DiscoveryPath); n != 0 {
		t.Errorf("%d discoveries in spite of a JWKS URL", n)
	}
}

func TestTheFirstPlaceWithATokenDecides(t *testing.T) {
	a, b := hs256(`{"sub":"a"}`), hs256(`{"sub":"b"}`)
	verify := build(t, auth.Config{JWTSecret: secret, Header: "x-token", Cookie: "session"})
	for name, c := range map[string]struct {
		header http.Header
		cause  string // "" if the owner is a
	}{
		"any case":              {http.Header{"Authorization": {"bEARER  " + a}}, ""},
		"X-Api-Key":             {http.Header{"X-Api-Key": {a}}, ""},
		"an SDK's own key":      {http.Header{"Authorization": {"Bearer " + a}, "X-Api-Key": {"lsv2_pt_0"}}, ""},
		"a proxy's password":    {http.Header{"Authorization": {"Basic dTpw"}, "X-Api-Key": {a}}, ""},
		"Authorization first":   {http.Header{"Authorization": {"Bearer " + a}, "X-Token": {b}}, ""},
		"the header second":     {http.Header{"X-Token": {a}, "X-Api-Key": {b}}, ""},
		"the header, as Bearer": {http.Header{"X-Token": {"Bearer " + a}}, ""},
		"the cookie":            {http.Header{"Cookie": {"other=" + b + "; session=" + a}}, ""},
		"the cookie last":       {http.Header{"X-Api-Key": {a}, "Cookie": {"session=" + b}}, ""},
		"no second chance":      {http.Header{"Authorization": {"Bearer bad"}, "X-Api-Key": {a}}, "well-formed"},
		"an empty token":        {http.Header{"Authorization": {"Bearer"}, "X-Api-Key": {a}}, "is empty"},
		"two headers":           {http.Header{"Authorization": {"Bearer " + a, "Bearer " + b}}, "different tokens"},
		"two cookies":           {http.Header{"Cookie": {"session=" + a + "; session=" + b}}, "different tokens"},
		"no scheme":             {http.Header{"Authorization": {a}}, "no token"},
		"another cookie":        {http.Header{"Cookie": {"other=" + a}}, "no token"},
	} {
		id, err := verify(&http.Request{Header: c.header})
		if c.cause == "" && id.Owner != "a" || c.cause != "" && (err == nil || !strings.Contains(err.Error(), c.cause)) {
			t.Errorf("%s: got the owner %q and %v", name, id.Owner, err)
		}
	}

	plain := build(t, auth.Config{JWTSecret: secret})
	if id, err := plain(&http.Request{Header: http.Header{"Cookie": {"session=" + a}, "X-Token": {a}}}); err == nil {
		t.Errorf("a place that is not configured gave %v", id)
	}
	bare := build(t, auth.Config{JWTSecret: secret, Header: "Authorization"})
	if id, err := bare(&http.Request{Header: http.Header{"Authorization": {a}}}); id.Owner != "a" {
		t.Errorf("Authorization without a scheme, when configured: %v", err)
	}
}
