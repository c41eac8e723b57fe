package auth

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Sign returns an HS256 JWT for id that [New] accepts under the same cfg, which
// needs a JWTSecret. The token expires after ttl, rounded up to a whole second,
// or never if ttl is 0. Anyone who holds it can read id.Claims.
func Sign(cfg Config, id Identity, ttl time.Duration) (string, error) {
	switch {
	case cfg.JWTSecret == "":
		return "", errors.New("auth: there is no JWT secret to sign with; set one")
	case ttl < 0:
		return "", fmt.Errorf("auth: a token cannot last %v; give a positive time, or 0 for no expiry", ttl)
	}
	secret, err := secretKey(cfg.JWTSecret)
	if err != nil {
		return "", err
	}
	if err := checkJWTOwner(id.Owner); err != nil {
		return "", fmt.Errorf("auth: the token's owner %w", err)
	}
	names, now := newClaimNames(cfg), time.Now()
	claims := map[string]any{"iat": now.Unix()}
	for name, value := range id.Claims {
		if name == "exp" || name == "nbf" || slices.Contains(names.roles, name) {
			return "", fmt.Errorf("auth: the claim %q would change the token's lifetime or roles; take it out of Identity.Claims", name)
		}
		claims[name] = value
	}
	claims[names.owner] = id.Owner
	if len(id.Roles) > 0 {
		claims[names.roles[0]] = id.Roles
	}
	if ttl > 0 {
		claims["exp"] = now.Add(ttl).Add(time.Second - 1).Unix()
	}
	if cfg.Issuer != "" {
		claims["iss"] = cfg.Issuer
	}
	if cfg.Audience != "" {
		claims["aud"] = cfg.Audience
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: secret}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", fmt.Errorf("auth: signing the token: %w", err)
	}
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		return "", fmt.Errorf("auth: signing the token: %w", err)
	}
	if len(token) > maxTokenBytes {
		return "", tooLong(token)
	}
	return token, nil
}
