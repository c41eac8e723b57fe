package oidctest_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/weft/weft/server/internal/oidctest"
)

const (
	// The pair of RFC 7636, appendix B.
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
	callback  = "http://localhost/callback" // never visited
)

// send posts form, or gets if it is nil. It returns the body, and the query of a redirect.
func send(t *testing.T, address string, form url.Values) (string, url.Values) {
	t.Helper()
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if back, err := response.Location(); err == nil {
		return string(body), back.Query()
	}
	return string(body), nil
}

func authorizeURL(issuer *oidctest.Issuer, changes url.Values) string {
	query := url.Values{
		"client_id": {"weft"}, "redirect_uri": {callback}, "response_type": {"code"}, "scope": {"openid email"},
		"state": {"s"}, "nonce": {"n"}, "code_challenge": {challenge}, "code_challenge_method": {"S256"},
	}
	maps.Copy(query, changes)
	return issuer.URL + oidctest.AuthorizePath + "?" + query.Encode()
}

func exchange(t *testing.T, issuer *oidctest.Issuer, code string, changes url.Values) (answer map[string]any) {
	t.Helper()
	form := url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier},
		"redirect_uri": {callback}, "client_id": {"weft"}, "client_secret": {issuer.ClientSecret},
	}
	maps.Copy(form, changes)
	body, _ := send(t, issuer.URL+oidctest.TokenPath, form)
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestAUserSignsInThroughTheForm(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{Audience: "api", Users: map[string]oidctest.Claims{"alice": {"role": "developer"}}})
	address := authorizeURL(issuer, nil)
	if page, _ := send(t, address, nil); !strings.Contains(page, `id="user"`) {
		t.Fatalf("no form in %q", page)
	}
	_, back := send(t, address, url.Values{"user": {"alice"}})
	if back.Get("state") != "s" {
		t.Errorf("came back with %v", back)
	}
	answer := exchange(t, issuer, back.Get("code"), nil)
	for name, want := range map[string]oidctest.Claims{
		"id_token":     {"sub": "alice", "role": "developer", "aud": "weft", "nonce": "n"},
		"access_token": {"sub": "alice", "role": "developer", "aud": "api", "nonce": nil},
	} {
		token, _ := answer[name].(string)
		var claims oidctest.Claims
		parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
		if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
			t.Fatalf("%v: %v", answer, err)
		}
		for claim, value := range want {
			if claims[claim] != value {
				t.Errorf("the %s has %s = %v, want %v", name, claim, claims[claim], value)
			}
		}
	}
	if again := exchange(t, issuer, back.Get("code"), nil); again["error"] != "invalid_grant" {
		t.Errorf("a used code gave %v", again)
	}
}

func TestAClientsMistakesAreRefused(t *testing.T) {
	issuer := oidctest.Start(t, oidctest.Config{ClientSecret: "hush"})
	for field, want := range map[string]string{
		"code_verifier": "invalid_grant", "redirect_uri": "invalid_grant", "code": "invalid_grant",
		"client_secret": "invalid_client", "client_id": "invalid_client", "grant_type": "unsupported_grant_type",
	} {
		_, back := send(t, authorizeURL(issuer, url.Values{"login_hint": {"bob"}}), nil)
		if got := exchange(t, issuer, back.Get("code"), url.Values{field: {strings.Repeat("x", 43)}}); got["error"] != want {
			t.Errorf("a wrong %s gave %v, want %s", field, got, want)
		}
	}
	for field, want := range map[string]string{
		"code_challenge_method": "invalid_request", "scope": "invalid_scope", "response_type": "unsupported_response_type",
		"client_id": "", "redirect_uri": "", // no redirect at all
	} {
		_, back := send(t, authorizeURL(issuer, url.Values{"login_hint": {"bob"}, field: {"plain"}}), nil)
		if back.Get("error") != want || back.Has("code") {
			t.Errorf("a wrong %s gave %v, want %q", field, back, want)
		}
	}
	if _, back := send(t, authorizeURL(issuer, nil), url.Values{"deny": {"1"}}); back.Get("error") != "access_denied" {
		t.Errorf("denying gave %v", back)
	}
}
