package auth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/server/auth"
)

func TestTokensAndKeysMadeByPyJWT(t *testing.T) {
	var cases []struct {
		Alg, Secret, PEM, Token string
		JWK                     json.RawMessage
	}
	if err := json.Unmarshal(expect.Must(os.ReadFile("testdata/pyjwt.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Alg, func(t *testing.T) {
			configs := []auth.Config{{JWTSecret: c.Secret, JWTPublicKey: c.PEM}}
			if c.JWK != nil {
				keys := inProcess(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"keys":[%s]}`, c.JWK) })
				configs = append(configs, auth.Config{JWKSURL: "https://login.example/keys", HTTPClient: &http.Client{Transport: keys}})
			}
			for _, cfg := range configs {
				cfg.Issuer, cfg.Audience, cfg.OwnerClaim = "login", "weft", "user_id"
				if id := accepted(t, build(t, cfg), c.Token, "9223372036854775807"); !id.Has("财务") {
					t.Errorf("got the roles %q", id.Roles)
				}
			}
		})
	}
}
