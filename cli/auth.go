package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/server/auth"
)

const (
	safeSecretBytes = 32
	maxKeyFileBytes = 256 << 10
)

// authSettings returns the server.auth section, with the environment laid over it.
func authSettings(file *config.File) config.Auth {
	s, env := file.Server().Auth, file.Getenv
	// Both prefixes work, since a guess that was ignored would leave a check out.
	either := func(name string) string { return cmp.Or(env("WEFT_JWT_"+name), env("WEFT_OIDC_"+name)) }
	s.JWTSecret = cmp.Or(env("WEFT_JWT_SECRET"), s.JWTSecret)
	for name, setting := range map[string]*string{
		"PUBLIC_KEY": &s.JWTPublicKey, "JWKS_URL": &s.JWKSURL, "ISSUER": &s.Issuer, "AUDIENCE": &s.Audience,
		"OWNER_CLAIM": &s.OwnerClaim, "ROLES_CLAIM": &s.RolesClaim, "HEADER": &s.Header, "COOKIE": &s.Cookie,
		"CLIENT_ID": &s.ClientID, "CLIENT_SECRET": &s.ClientSecret,
	} {
		*setting = cmp.Or(either(name), *setting)
	}
	if names := either("CLAIMS"); names != "" {
		s.Claims = strings.FieldsFunc(names, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	return s
}

// authConfig returns how the server verifies tokens, and warns of a short secret.
func (p *program) authConfig(s config.Auth) (cfg auth.Config, err error) {
	cfg = auth.Config{
		JWTSecret: s.JWTSecret, JWKSURL: s.JWKSURL, Issuer: s.Issuer, Audience: s.Audience,
		OwnerClaim: s.OwnerClaim, RolesClaim: s.RolesClaim, Claims: s.Claims, Header: s.Header, Cookie: s.Cookie,
	}
	for _, key := range s.APIKeys {
		cfg.APIKeys = append(cfg.APIKeys, auth.APIKey(key))
	}
	cfg.JWTPublicKey, err = publicKeyText(s.JWTPublicKey)
	if err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err // the "path" may be a secret in the wrong setting
		}
		return auth.Config{}, fmt.Errorf("the JWT public key cannot be read: %w; "+
			"set WEFT_JWT_PUBLIC_KEY or server.auth.jwt_public_key to PEM text, or to the path of a PEM file", err)
	}
	if s.ClientID != "" && s.Issuer == "" {
		return auth.Config{}, errors.New("an OIDC client id needs an issuer; set WEFT_OIDC_ISSUER or server.auth.issuer")
	}
	if s.JWTSecret != "" && len(s.JWTSecret) < safeSecretBytes {
		p.notef("%s: warning: the JWT secret is under %d bytes, so it may be guessed from a token; make one with `openssl rand -hex 32`",
			p.name, safeSecretBytes)
	}
	return cfg, nil
}

// publicKeyText returns the PEM text that a setting holds or names.
func publicKeyText(setting string) (string, error) {
	if setting == "" || strings.Contains(setting, "-----BEGIN") {
		return strings.ReplaceAll(setting, `\n`, "\n"), nil // as it is written on one line
	}
	text, err := textfile.ReadFile(setting, maxKeyFileBytes)
	if err == nil && text == "" { // which would read as no setting, and so as no auth
		err = errors.New("the file is empty")
	}
	return text, err
}
