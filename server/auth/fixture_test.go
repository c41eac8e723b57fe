package auth_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/server/auth"
)

const secret = "a secret of more than thirty-two bytes"

func build(t testing.TB, cfg auth.Config) auth.Func {
	t.Helper()
	verify, err := auth.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return verify
}

func segment(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

// signRaw signs a header and claims exactly as they are written.
func signRaw(algorithm string, key any, header, claims string) string {
	text := segment(header) + "." + segment(claims)
	return text + "." + segment(string(signature(algorithm, key, []byte(text))))
}

// signature follows RFC 7518 without the library that verifies it.
func signature(algorithm string, key any, text []byte) []byte {
	if key, ok := key.(ed25519.PrivateKey); ok {
		return ed25519.Sign(key, text)
	}
	hash := map[string]crypto.Hash{"256": crypto.SHA256, "384": crypto.SHA384, "512": crypto.SHA512}[algorithm[2:]]
	digest := hash.New()
	if secret, ok := key.([]byte); ok {
		digest = hmac.New(hash.New, secret)
	}
	digest.Write(text)
	sum := digest.Sum(nil)
	switch key := key.(type) {
	case *rsa.PrivateKey:
		if algorithm[0] == 'P' {
			return expect.Must(rsa.SignPSS(rand.Reader, key, hash, sum, &rsa.PSSOptions{SaltLength: hash.Size()}))
		}
		return expect.Must(rsa.SignPKCS1v15(nil, key, hash, sum))
	case *ecdsa.PrivateKey:
		r, s, err := ecdsa.Sign(rand.Reader, key, sum)
		size := (key.Params().BitSize + 7) / 8
		return append(expect.Must(r, err).FillBytes(make([]byte, size)), s.FillBytes(make([]byte, size))...)
	}
	return sum
}

func sign(algorithm string, key any, claims string) string {
	return signRaw(algorithm, key, `{"alg":"`+algorithm+`"}`, claims)
}

func hs256(claims string) string { return sign("HS256", []byte(secret), claims) }

func publicPEM(key crypto.Signer) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: expect.Must(x509.MarshalPKIXPublicKey(key.Public()))}))
}

func bearer(token string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func accepted(t *testing.T, verify auth.Func, token, owner string) auth.Identity {
	t.Helper()
	id, err := verify(bearer(token))
	if err != nil || id.Owner != owner {
		t.Errorf("got the owner %q and %v, want %q", id.Owner, err, owner)
	}
	return id
}

// refused expects what the server answers with 401.
func refused(t *testing.T, verify auth.Func, token, cause string) {
	t.Helper()
	if err := failed(t, verify, token, cause); errors.Is(err, auth.ErrUnavailable) {
		t.Errorf("got ErrUnavailable: %v", err)
	}
}

// unavailable expects what the server answers with 503.
func unavailable(t *testing.T, verify auth.Func, token, cause string) {
	t.Helper()
	if err := failed(t, verify, token, cause); !errors.Is(err, auth.ErrUnavailable) {
		t.Errorf("got %v, want ErrUnavailable", err)
	}
}

func failed(t *testing.T, verify auth.Func, token, cause string) error {
	t.Helper()
	id, err := verify(bearer(token))
	if err == nil || id.Owner != "" || !strings.HasPrefix(err.Error(), "auth: ") || !strings.Contains(err.Error(), cause) {
		t.Errorf("got the owner %q and %v, want an error with %q", id.Owner, err, cause)
		return err
	}
	for part := range strings.SplitSeq(token+"."+secret, ".") {
		if len(part) > 8 && strings.Contains(err.Error(), part) {
			t.Errorf("the error holds the token or the secret: %v", err)
		}
	}
	return err
}
