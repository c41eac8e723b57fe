package auth

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/net/http/httpguts"
)

// Config says which tokens are accepted, and what they mean. A secret, a public
// key, an issuer and API keys may be set together.
type Config struct {
	// JWTSecret verifies JWTs signed with HS256. It should be at least 32 random
	// bytes, as a short one can be guessed from any token.
	JWTSecret string
	// JWTPublicKey is PEM text: one or more RSA, ECDSA or Ed25519 public keys, or
	// certificates that hold them.
	JWTPublicKey string
	// JWKSURL is where the Issuer publishes its keys. It needs Issuer and Audience.
	JWKSURL string
	// Issuer, if set, must be the iss of every JWT. If it is a URL, and neither
	// JWTPublicKey nor JWKSURL gives its keys, OpenID Connect discovery finds
	// them, which needs Audience.
	Issuer string
	// Audience, if set, must be among the aud of every JWT. Without it, a JWT
	// that has an aud is refused.
	Audience string

	// OwnerClaim names the claim that is the owner, a string or a whole number.
	// The default is "sub". Here and below, dots lead into nested objects unless
	// a claim has the whole name.
	OwnerClaim string
	// RolesClaim names a claim that is a list of roles, or one role, each a
	// string or an object with a name. The default is both "roles" and "role".
	RolesClaim string
	// Claims names the claims for [Identity.Claims]. One that is not a string is
	// given as JSON.
	Claims []string

	// Header and Cookie name further places for the token. The first of these
	// that holds one decides: Authorization (Bearer), Header, X-Api-Key, Cookie.
	Header, Cookie string

	// APIKeys are fixed tokens.
	APIKeys []APIKey

	// HTTPClient fetches the Issuer's keys. The default is [http.DefaultClient].
	HTTPClient *http.Client
}

// Enabled reports whether c asks for auth, which any setting but HTTPClient
// does. So a configuration that lacks only its secret is an error from [New],
// and never an open server.
func (c Config) Enabled() bool {
	settings := []string{c.JWTSecret, c.JWTPublicKey, c.JWKSURL, c.Issuer, c.Audience, c.OwnerClaim, c.RolesClaim, c.Header, c.Cookie}
	return len(c.APIKeys) > 0 || len(c.Claims) > 0 || slices.ContainsFunc(settings, func(s string) bool { return s != "" })
}

// New returns the Func that verifies requests as cfg says. It fails if cfg has
// nothing to verify a token with, so a secret from an unset variable never
// leaves a server open. It does no I/O: an issuer's keys are fetched when a
// token first needs them. The Func is safe for concurrent use.
func New(cfg Config) (Func, error) {
	for _, name := range []string{cfg.Header, cfg.Cookie} {
		if name != "" && !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("auth: %q cannot name a header or a cookie; give the name alone, such as X-Token", name)
		}
	}
	keys, err := newAPIKeys(cfg.APIKeys)
	if err != nil {
		return nil, err
	}
	jwts, err := newVerifier(cfg)
	if err != nil {
		return nil, err
	}
	takesJWTs := len(jwts.algorithms) > 0
	if !takesJWTs && len(keys) == 0 {
		return nil, errors.New("auth: there is nothing to verify a token with; set a JWT secret, a public key, an issuer's URL or API keys")
	}
	return func(r *http.Request) (Identity, error) {
		token, err := findToken(r, cfg.Header, cfg.Cookie)
		if err != nil {
			return Identity{}, err
		}
		if id, ok := keys.find(token); ok {
			return id, nil
		}
		if !takesJWTs {
			return Identity{}, errors.New("auth: the token is not one of this server's API keys; ask its operator for one")
		}
		return jwts.verify(r.Context(), token)
	}, nil
}
