package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// APIKey is a fixed token of one owner.
type APIKey struct {
	// Key is the token. It should be long and random.
	Key string
	// Owner may be [LocalOwner], to share the command line's threads.
	Owner string
	// Roles become the [Identity.Roles] of whoever sends the key.
	Roles []string
}

// apiKeys holds digests, so that a comparison hides a key's length too.
type apiKeys []apiKey

type apiKey struct {
	digest [sha256.Size]byte
	owner  string
	roles  []string
}

func newAPIKeys(configured []APIKey) (apiKeys, error) {
	var keys apiKeys
	seen := map[string]int{}
	for i, k := range configured {
		n := i + 1
		switch {
		case k.Key == "":
			return nil, fmt.Errorf("auth: API key %d is empty; give it a long random value", n)
		case len(k.Key) > maxTokenBytes:
			return nil, fmt.Errorf("auth: API key %d has %d bytes; use at most %d", n, len(k.Key), maxTokenBytes)
		case strings.ContainsFunc(k.Key, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
			return nil, fmt.Errorf("auth: API key %d holds a space or a control character; remove it", n)
		case seen[k.Key] != 0:
			return nil, fmt.Errorf("auth: API keys %d and %d are the same; give each its own value", seen[k.Key], n)
		}
		if err := checkOwner(k.Owner); err != nil {
			return nil, fmt.Errorf("auth: the owner of API key %d %w", n, err)
		}
		seen[k.Key] = n
		keys = append(keys, apiKey{sha256.Sum256([]byte(k.Key)), k.Owner, slices.Clone(k.Roles)})
	}
	return keys, nil
}

// find compares token with every key, in constant time.
func (keys apiKeys) find(token string) (Identity, bool) {
	digest, found := sha256.Sum256([]byte(token)), -1
	for i := range keys {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], keys[i].digest[:]), i, found)
	}
	if found < 0 {
		return Identity{}, false
	}
	return Identity{Owner: keys[found].owner, Roles: slices.Clone(keys[found].roles)}, true
}
