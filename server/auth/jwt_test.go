package auth_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/server/auth"
)

const alice = `{"sub":"alice"}`

func newEd25519() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	return expect.Must(key, err)
}

func TestAnySecretWorks(t *testing.T) {
	for _, s := range []string{"x", "密钥", " padded\n", secret} {
		accepted(t, build(t, auth.Config{JWTSecret: s}), sign("HS256", []byte(s), alice), "alice")
	}
}

func TestBadTokensAreRefusedWithTheirCause(t *testing.T) {
	verify, good := build(t, auth.Config{JWTSecret: secret}), hs256(alice)
	parts := strings.Split(good, ".")
	for name, c := range map[string]struct{ token, cause string }{
		"another secret":  {sign("HS256", []byte("other"), alice), "signature is wrong"},
		"changed claims":  {parts[0] + "." + segment(`{"sub":"bob"}`) + "." + parts[2], "signature is wrong"},
		"no signature":    {parts[0] + "." + parts[1] + ".", "signature is wrong"},
		"spare bits set":  {good[:len(good)-1] + string(good[len(good)-1]+1), "well-formed"},
		"none":            {segment(`{"alg":"none"}`) + "." + parts[1] + ".", "unsigned"},
		"nOnE":            {segment(`{"alg":"nOnE"}`) + "." + parts[1] + ".", "unsigned"},
		"no algorithm":    {signRaw("HS256", []byte(secret), `{}`, alice), "no known algorithm"},
		"null header":     {signRaw("HS256", []byte(secret), `null`, alice), "well-formed"},
		"HS512":           {sign("HS512", []byte(secret), alice), "HS512; this server takes HS256"},
		"an extension":    {signRaw("HS256", []byte(secret), `{"alg":"HS256","crit":["b64"]}`, alice), "crit"},
		"two parts":       {parts[0] + "." + parts[1], "well-formed"},
		"no JWT":          {"lsv2_pt_0123456789", "well-formed"},
		"a list":          {hs256(`[]`), "well-formed"},
		"null claims":     {hs256(`null`), `no claim "sub"`},
		"too long":        {hs256(`{"sub":"alice","x":"` + strings.Repeat("x", 16<<10) + `"}`), "over the limit of 16384"},
		"expired in 1970": {hs256(`{"sub":"alice","exp":0}`), "expired"},
		"exp as text":     {hs256(`{"sub":"alice","exp":"99999999999"}`), "exp is not a time"},
		"exp as null":     {hs256(`{"sub":"alice","exp":null}`), "exp is not a time"},
		"a huge nbf":      {hs256(`{"sub":"alice","nbf":1e30}`), "not valid yet"},
	} {
		t.Run(name, func(t *testing.T) { refused(t, verify, c.token, c.cause) })
	}
}

func TestATokenHoldsFromShortlyBeforeNbfUntilExp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		verify, now := build(t, auth.Config{JWTSecret: secret}), time.Now().Unix()
		token := hs256(fmt.Sprintf(`{"sub":"alice","nbf":%d,"exp":%d.5}`, now+6, now+60))
		refused(t, verify, token, "not valid yet")
		time.Sleep(time.Second)
		accepted(t, verify, token, "alice")
		time.Sleep(59 * time.Second)
		accepted(t, verify, token, "alice")
		time.Sleep(time.Second / 2)
		refused(t, verify, token, "expired")
	})
}

func TestIssuerAndAudienceBindASecretsTokensToo(t *testing.T) {
	verify := build(t, auth.Config{JWTSecret: secret, Issuer: "login", Audience: "weft"})
	accepted(t, verify, hs256(`{"sub":"a","iss":"login","aud":"weft"}`), "a")
	accepted(t, verify, hs256(`{"sub":"a","iss":"login","aud":[{},"weft"]}`), "a")
	refused(t, verify, hs256(`{"sub":"a","aud":"weft"}`), "another issuer")
	refused(t, verify, hs256(`{"sub":"a","iss":["login"],"aud":"weft"}`), "another issuer")
	refused(t, verify, hs256(`{"sub":"a","iss":"login"}`), "another audience")
	refused(t, verify, hs256(`{"sub":"a","iss":"login","aud":"weft2"}`), "another audience")
}

func TestAPublicKeyVerifiesOnlyItsOwnAlgorithms(t *testing.T) {
	rsaKey := expect.Must(rsa.GenerateKey(rand.Reader, 2048))
	curve := func(c elliptic.Curve) crypto.Signer { return expect.Must(ecdsa.GenerateKey(c, rand.Reader)) }
	keys := map[string]crypto.Signer{
		"RS256": rsaKey, "RS512": rsaKey, "PS256": rsaKey, "EdDSA": newEd25519(),
		"ES256": curve(elliptic.P256()), "ES384": curve(elliptic.P384()), "ES512": curve(elliptic.P521()),
	}
	for name, trusted := range keys {
		t.Run(name, func(t *testing.T) {
			text := publicPEM(trusted)
			verify := build(t, auth.Config{JWTPublicKey: text})
			for algorithm, key := range keys {
				if token := sign(algorithm, key, alice); publicPEM(key) == text {
					accepted(t, verify, token, "alice")
				} else {
					refused(t, verify, token, "signed with "+algorithm)
				}
			}
			confused := sign("HS256", []byte(text), alice)
			refused(t, verify, confused, "signed with HS256")
			refused(t, verify, sign("HS256", []byte{}, alice), "signed with HS256")
			refused(t, build(t, auth.Config{JWTPublicKey: text, JWTSecret: secret}), confused, "signature is wrong")
		})
	}
}

func TestAPublicKeyIsReadAsPeopleSaveIt(t *testing.T) {
	key := expect.Must(rsa.GenerateKey(rand.Reader, 2048))
	text, template := publicPEM(key), &x509.Certificate{}
	block := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	for name, saved := range map[string]string{
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"indented":      "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "),
		"PKCS 1":        block("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&key.PublicKey)),
		"certificate":   block("CERTIFICATE", expect.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		"after another": publicPEM(newEd25519()) + "# the new key\n" + text,
	} {
		t.Run(name, func(t *testing.T) {
			accepted(t, build(t, auth.Config{JWTPublicKey: saved}), sign("RS256", key, alice), "alice")
		})
	}
}

func TestSignMakesWhatNewAccepts(t *testing.T) {
	for _, cfg := range []auth.Config{
		{JWTSecret: "x", Claims: []string{"org.name"}},
		{JWTSecret: secret, Claims: []string{"org.name"}, OwnerClaim: "user.id", RolesClaim: "realm_access.roles", Issuer: "login", Audience: "weft"},
	} {
		synctest.Test(t, func(t *testing.T) {
			want := auth.Identity{Owner: "张三", Roles: []string{"developer", "finance"}, Claims: map[string]string{"org.name": "A&B"}}
			verify := build(t, cfg)
			brief, lasting := expect.Must(auth.Sign(cfg, want, time.Millisecond)), expect.Must(auth.Sign(cfg, want, 0))
			want.Expires = time.UnixMilli(time.Now().Add(time.Second).UnixMilli())
			if got := accepted(t, verify, brief, want.Owner); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
			time.Sleep(time.Second)
			refused(t, verify, brief, "expired")
			time.Sleep(10000 * time.Hour)
			accepted(t, verify, lasting, want.Owner)
		})
	}
}

func TestSignRefusesWhatWouldNotWork(t *testing.T) {
	for cause, c := range map[string]struct {
		secret string
		id     auth.Identity
		ttl    time.Duration
	}{
		"no JWT secret":     {"", auth.Identity{Owner: "a"}, 0},
		"PEM":               {publicPEM(newEd25519()), auth.Identity{Owner: "a"}, 0},
		"cannot last":       {secret, auth.Identity{Owner: "a"}, -time.Hour},
		"is empty":          {secret, auth.Identity{}, 0},
		"command line":      {secret, auth.Identity{Owner: auth.LocalOwner}, 0},
		"lifetime or roles": {secret, auth.Identity{Owner: "a", Claims: map[string]string{"role": "developer"}}, 0},
		"over the limit":    {secret, auth.Identity{Owner: "a", Roles: []string{strings.Repeat("r", 16<<10)}}, 0},
	} {
		if _, err := auth.Sign(auth.Config{JWTSecret: c.secret}, c.id, c.ttl); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func BenchmarkSecret(b *testing.B) {
	verify, request := build(b, auth.Config{JWTSecret: secret}), bearer(hs256(alice))
	for b.Loop() {
		expect.Must(verify(request))
	}
}
