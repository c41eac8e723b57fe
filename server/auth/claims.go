package auth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store"
)

// claimNames says which of a JWT's claims make up an Identity.
type claimNames struct {
	owner         string
	roles, chosen []string
}

func newClaimNames(cfg Config) claimNames {
	names := claimNames{cmp.Or(cfg.OwnerClaim, "sub"), []string{"roles", "role"}, slices.Clone(cfg.Claims)}
	if cfg.RolesClaim != "" {
		names.roles = []string{cfg.RolesClaim}
	}
	return names
}

func (n claimNames) identity(claims map[string]any) (Identity, error) {
	value := lookup(claims, n.owner)
	if value == nil {
		return Identity{}, fmt.Errorf("auth: the token has no claim %q to name its owner; add it, or set the server's owner claim", n.owner)
	}
	owner, ok := asName(value)
	if !ok {
		return Identity{}, fmt.Errorf("auth: the token's claim %q cannot name an owner; make it a string, or a whole number in plain digits", n.owner)
	}
	if err := checkJWTOwner(owner); err != nil {
		return Identity{}, fmt.Errorf("auth: the token's owner (the claim %q) %w", n.owner, err)
	}
	id := Identity{Owner: owner, Expires: expiryOf(claims)}
	for _, name := range n.roles {
		for _, item := range asList(lookup(claims, name)) {
			if object, ok := item.(map[string]any); ok && enabled(object) {
				item = object["name"]
			}
			// A string is never split: "former developer" must not grant "developer".
			if role, _ := asName(item); role != "" {
				id.Roles = append(id.Roles, role)
			}
		}
	}
	slices.Sort(id.Roles)
	id.Roles = slices.Compact(id.Roles)
	for _, name := range n.chosen {
		if value := lookup(claims, name); value != nil {
			if id.Claims == nil {
				id.Claims = map[string]string{}
			}
			id.Claims[name] = asText(value)
		}
	}
	return id, nil
}

// expiryOf returns a valid token's exp, or zero if it has none or one beyond the year 5000.
func expiryOf(claims map[string]any) time.Time {
	number, _ := claims["exp"].(json.Number)
	seconds, err := number.Float64()
	if err != nil || seconds > 1e11 {
		return time.Time{}
	}
	return time.UnixMilli(int64(seconds * 1000))
}

// enabled is false for a role or permission that Casdoor has switched off.
func enabled(object map[string]any) bool { return object["isEnabled"] != false }

// lookup returns the claim with the whole name, or else follows the name's dots
// into objects, whose own names may hold dots. In a list it looks in every
// object, and returns a list. It returns nil if there is none.
func lookup(within any, name string) any {
	if list, ok := within.([]any); ok {
		var values []any
		for _, item := range list {
			object, _ := item.(map[string]any)
			if value := lookup(object, name); value != nil && enabled(object) {
				values = append(values, asList(value)...)
			}
		}
		if values != nil {
			return values
		}
	}
	claims, _ := within.(map[string]any)
	if value, ok := claims[name]; ok || claims == nil {
		return value
	}
	for dot := strings.LastIndexByte(name, '.'); dot >= 0; dot = strings.LastIndexByte(name[:dot], '.') {
		if value := lookup(claims[name[:dot]], name[dot+1:]); value != nil {
			return value
		}
	}
	return nil
}

// A number written as a float is taken only while a float keeps every digit.
// Past that, two users' ids may have been rounded to one.
var wholeNumber = regexp.MustCompile(`^(-?\d+|-?\d{1,15}\.0+)$`)

// asName returns a string as it is, and a whole number as its digits.
func asName(value any) (string, bool) {
	if number, ok := value.(json.Number); ok && wholeNumber.MatchString(string(number)) {
		digits, _, _ := strings.Cut(string(number), ".")
		return digits, true
	}
	name, ok := value.(string)
	return name, ok
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func asText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	text, _ := jsonx.Marshal(value) // it was decoded from JSON
	return string(text)
}

// checkOwner returns the end of a sentence about owner, which does not quote it.
func checkOwner(owner string) error {
	switch {
	case strings.TrimSpace(owner) == "":
		return errors.New("is empty; name a user")
	// Decoding turns all broken text into U+FFFD, which would merge different users.
	case store.ValidateOwner(owner) != nil || strings.ContainsRune(owner, utf8.RuneError):
		return errors.New("is too long or is not printable UTF-8 text; use a user's plain id")
	}
	return nil
}

func checkJWTOwner(owner string) error {
	if owner == LocalOwner {
		return fmt.Errorf("is %q, which is kept for the command line; name another user", LocalOwner)
	}
	return checkOwner(owner)
}
