package auth_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/oidctest"
)

// inProcess answers a client's requests without a socket, as synctest needs.
type inProcess http.HandlerFunc

func (serve inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	serve(recorder, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func trusting(t *testing.T, issuer string, serve inProcess) auth.Func {
	t.Helper()
	return build(t, auth.Config{Issuer: issuer, Audience: "weft", HTTPClient: &http.Client{Transport: serve}})
}

func wantFetches(t *testing.T, issuer *oidctest.Issuer, want int) {
	t.Helper()
	if got := issuer.Requests(oidctest.DiscoveryPath); got != want {
		t.Errorf("%d fetches, want %d", got, want)
	}
}

func TestDiscovery(t *testing.T) {
	issuer, other := oidctest.Start(t, oidctest.Config{}), oidctest.Start(t, oidctest.Config{})
	verify := build(t, auth.Config{Issuer: issuer.URL, Audience: "weft"})
	refused(t, verify, other.Token("alice", nil), "another issuer")
	refused(t, verify, issuer.Token("alice", oidctest.Claims{"aud": "shop"}), "another audience")
	refused(t, verify, issuer.Token("alice", oidctest.Claims{"aud": nil}), "another audience")
	refused(t, verify, issuer.Token("alice", oidctest.Claims{"exp": 1}), "expired")
	refused(t, verify, hs256(alice), "signed with HS256")
	wantFetches(t, issuer, 0)

	good := issuer.Token("alice", nil)
	accepted(t, verify, good, "alice")
	forged := other.Token("alice", oidctest.Claims{"iss": issuer.URL})
	refused(t, verify, forged, "none of the issuer's usable keys")
	refused(t, verify, good[:strings.LastIndex(good, ".")]+forged[strings.LastIndex(forged, "."):], "signature is wrong")
	wantFetches(t, other, 0)
}

func TestAPublicKeyStandsInForDiscovery(t *testing.T) {
	issuer, key := oidctest.Start(t, oidctest.Config{}), newEd25519()
	verify, claims := build(t, auth.Config{Issuer: issuer.URL, JWTPublicKey: publicPEM(key)}), `{"sub":"a","iss":"`+issuer.URL+`"}`
	accepted(t, verify, sign("EdDSA", key, claims), "a")
	refused(t, verify, sign("EdDSA", newEd25519(), claims), "signature is wrong")
	wantFetches(t, issuer, 0)
}

func TestANewKeyIsFetchedAtABoundedRate(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{})
	synctest.Test(t, func(t *testing.T) {
		verify, old := trusting(t, issuer.URL, issuer.ServeHTTP), issuer.Token("alice", nil)
		accepted(t, verify, old, "alice")
		issuer.Rotate()
		fresh := issuer.Token("alice", nil)
		refused(t, verify, fresh, "usable keys")
		wantFetches(t, issuer, 1)
		time.Sleep(5 * time.Second)
		accepted(t, verify, fresh, "alice")
		for range 101 {
			refused(t, verify, old, "usable keys")
			time.Sleep(100 * time.Millisecond)
		}
		wantFetches(t, issuer, 4)
	})
}

func TestAWithdrawnKeyStopsWorking(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{})
	synctest.Test(t, func(t *testing.T) {
		verify, token := trusting(t, issuer.URL, issuer.ServeHTTP), issuer.Token("alice", nil)
		accepted(t, verify, token, "alice")
		issuer.Rotate()
		time.Sleep(9 * time.Minute)
		accepted(t, verify, token, "alice")
		wantFetches(t, issuer, 1)
		time.Sleep(time.Minute)
		refused(t, verify, token, "usable keys")
	})
}

func TestAnOutageIsNotABadToken(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{})
	synctest.Test(t, func(t *testing.T) {
		verify, token := trusting(t, issuer.URL, issuer.ServeHTTP), issuer.Token("alice", oidctest.Claims{"exp": nil})
		issuer.SetDown(true)
		unavailable(t, verify, token, "status 503")
		unavailable(t, verify, token, "status 503")
		wantFetches(t, issuer, 1)
		issuer.SetDown(false)
		time.Sleep(5 * time.Second)
		accepted(t, verify, token, "alice")

		issuer.SetDown(true)
		time.Sleep(23 * time.Hour)
		accepted(t, verify, token, "alice")
		time.Sleep(30 * time.Second)
		accepted(t, verify, token, "alice")
		wantFetches(t, issuer, 3)
		issuer.Rotate()
		unavailable(t, verify, issuer.Token("bob", nil), "status 503")
		time.Sleep(time.Hour)
		unavailable(t, verify, token, "status 503")
	})
}

func TestAnIssuerThatDropsTheConnectionIsUnavailable(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	verify := build(t, auth.Config{Issuer: "login", Audience: "weft", JWKSURL: server.URL + "/?key=hush"})
	token := sign("EdDSA", newEd25519(), `{"sub":"a","iss":"login","aud":"weft"}`)
	unavailable(t, verify, token, "reading the issuer's keys")
	if _, err := verify(bearer(token)); strings.Contains(fmt.Sprint(err), "hush") {
		t.Errorf("the error holds the URL's query: %v", err)
	}
}

func TestRequestsShareOneFetchThatOutlivesItsClient(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{})
	synctest.Test(t, func(t *testing.T) {
		release, token := make(chan struct{}), issuer.Token("alice", nil)
		verify := trusting(t, issuer.URL, func(w http.ResponseWriter, r *http.Request) {
			<-release
			issuer.ServeHTTP(w, r)
		})
		gone, hangUp := context.WithCancel(t.Context())
		var requests sync.WaitGroup
		requests.Go(func() { expect.Must(verify(bearer(token).WithContext(gone))) })
		synctest.Wait()
		for range 50 {
			requests.Go(func() { accepted(t, verify, token, "alice") })
		}
		synctest.Wait()
		hangUp()
		if _, err := verify(bearer(token).WithContext(gone)); !errors.Is(err, context.Canceled) {
			t.Errorf("a waiting request that was cancelled got %v", err)
		}
		close(release)
		requests.Wait()
		wantFetches(t, issuer, 1)
	})
}

func TestAHangingIssuerHoldsUpOneRequest(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{})
	synctest.Test(t, func(t *testing.T) {
		hang, token := true, issuer.Token("alice", nil)
		verify := trusting(t, issuer.URL, func(w http.ResponseWriter, r *http.Request) {
			if hang {
				<-r.Context().Done()
			}
			issuer.ServeHTTP(w, r)
		})
		unavailable(t, verify, token, "no answer came in time")
		hang = false
		time.Sleep(5 * time.Second)
		accepted(t, verify, token, "alice")

		hang = true
		time.Sleep(10 * time.Minute)
		var first sync.WaitGroup
		first.Go(func() { accepted(t, verify, token, "alice") })
		synctest.Wait()
		accepted(t, verify, token, "alice")
		wantFetches(t, issuer, 2) // the third still hangs
		first.Wait()
		wantFetches(t, issuer, 3)
	})
}

// site is an issuer of fixed documents at https://login.example/. One that
// starts with "http" is a redirect.
func site(t *testing.T, discovery, keys string) auth.Func {
	return trusting(t, "https://login.example/", func(w http.ResponseWriter, r *http.Request) {
		document := map[string]string{oidctest.DiscoveryPath: discovery, "/keys": keys, "/moved": `{"keys":[]}`}[r.URL.Path]
		if strings.HasPrefix(document, "http") {
			http.Redirect(w, r, document, http.StatusFound)
			return
		}
		expect.Must(io.WriteString(w, document))
	})
}

const (
	siteDiscovery = `{"issuer":"https://login.example/","jwks_uri":"https://login.example/keys"}`
	siteClaims    = `{"sub":"a","iss":"https://login.example/","aud":"weft"}`
)

func TestAnIssuersBadAnswersAreNamed(t *testing.T) {
	token := sign("EdDSA", newEd25519(), siteClaims)
	for cause, c := range map[string]struct{ discovery, keys string }{
		"not JSON":              {"<html>", ""},
		"that of the issuer":    {`{"issuer":"https://other.example/","jwks_uri":"https://login.example/keys"}`, ""},
		"jwks_uri is not HTTPS": {`{"issuer":"https://login.example/","jwks_uri":"http://login.example/keys"}`, ""},
		"away from HTTPS":       {siteDiscovery, "http://login.example/moved"},
		"not a JWK set":         {siteDiscovery, `{"error":"busy"}`},
		"limit of 1048576":      {siteDiscovery, strings.Repeat(" ", 2<<20)},
		"101 keys":              {siteDiscovery, `{"keys":[` + strings.Repeat("{},", 100) + `{}]}`},
	} {
		unavailable(t, site(t, c.discovery, c.keys), token, cause)
	}
	refused(t, site(t, siteDiscovery, "https://login.example/moved"), token, "usable keys")
}

func TestOnlyAnIssuersPublicSigningKeysCount(t *testing.T) {
	signing, encrypting, leaked, rsaKey := newEd25519(), newEd25519(), newEd25519(), expect.Must(rsa.GenerateKey(rand.Reader, 2048))
	keys := `{"keys":[{"kty":"future"}`
	for _, key := range []jose.JSONWebKey{
		{Key: []byte(secret)}, {Key: leaked}, {Key: encrypting.Public(), Use: "enc"},
		{Key: signing.Public(), KeyID: "1"}, {Key: rsaKey.Public(), Algorithm: "PS256"},
	} {
		keys += "," + string(expect.Must(key.MarshalJSON()))
	}
	verify := site(t, siteDiscovery, keys+"]}")
	accepted(t, verify, sign("EdDSA", signing, siteClaims), "a")
	accepted(t, verify, signRaw("PS256", rsaKey, `{"alg":"PS256","kid":"any"}`, siteClaims), "a")
	refused(t, verify, sign("RS256", rsaKey, siteClaims), "usable keys")
	refused(t, verify, sign("EdDSA", encrypting, siteClaims), "usable keys")
	refused(t, verify, sign("EdDSA", leaked, siteClaims), "usable keys")
	refused(t, verify, hs256(siteClaims), "signed with HS256")
}

func TestAFlawedCertificateDoesNotSpoilItsKey(t *testing.T) {
	key := newEd25519()
	members := expect.Must(jose.JSONWebKey{Key: key.Public()}.MarshalJSON())[1:]
	verify := site(t, siteDiscovery, `{"keys":[null,7,{"x5c":["AAAA"],"x5t":"not base64!",`+string(members)+"]}")
	accepted(t, verify, sign("EdDSA", key, siteClaims), "a")
}
