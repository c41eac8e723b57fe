package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
	maxPublishedKeys = 100
)

// keySource fetches the keys that an issuer publishes.
type keySource struct {
	client *http.Client
	issuer string
	url    string // of the keys, or "" to discover it
}

func newKeySource(cfg Config) (keySource, error) {
	switch {
	case cfg.JWKSURL != "" && !isWebURL(cfg.JWKSURL):
		return keySource{}, errors.New("auth: the JWKS URL is not valid; give an https:// or http:// address without a user or password")
	case cfg.JWKSURL == "" && !isWebURL(cfg.Issuer):
		return keySource{}, errors.New("auth: the issuer's URL is not valid; give an https:// or http:// address without a user or password")
	case cfg.Issuer == "":
		return keySource{}, errors.New("auth: a JWKS URL needs an issuer; set it to the iss of your tokens")
	case cfg.Audience == "":
		return keySource{}, errors.New("auth: an issuer needs an audience, or its tokens for any other application would be accepted; set it to the aud of your tokens")
	}
	return keySource{cmp.Or(cfg.HTTPClient, http.DefaultClient), cfg.Issuer, cfg.JWKSURL}, nil
}

func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil
}

func isHTTPS(address string) bool { return strings.HasPrefix(strings.ToLower(address), "https:") }

func (s keySource) fetch(ctx context.Context) ([]key, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	address := s.url
	if address == "" {
		discovered, err := s.discover(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the issuer's discovery document: %w", err)
		}
		address = discovered
	}
	document, err := s.get(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("reading the issuer's keys: %w", err)
	}
	return parseKeySet(document)
}

// discover returns the address of the issuer's keys.
func (s keySource) discover(ctx context.Context) (string, error) {
	document, err := s.get(ctx, strings.TrimSuffix(s.issuer, "/")+"/.well-known/openid-configuration")
	if err != nil {
		return "", err
	}
	var found struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	switch {
	case json.Unmarshal(document, &found) != nil || !isWebURL(found.Keys):
		return "", errors.New("it is not JSON with a jwks_uri")
	case found.Issuer != s.issuer:
		return "", fmt.Errorf("it is that of the issuer %.200q, not %q", found.Issuer, s.issuer)
	case isHTTPS(s.issuer) && !isHTTPS(found.Keys):
		return "", errors.New("its jwks_uri is not HTTPS")
	}
	return found.Keys, nil
}

func (s keySource) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, application/jwk-set+json")
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // the URL's query may hold a secret
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("no answer came in time")
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	for hop := response.Request; isHTTPS(address) && hop != nil && hop.Response != nil; hop = hop.Response.Request {
		if hop.URL.Scheme != "https" {
			return nil, errors.New("the request was redirected away from HTTPS")
		}
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer has status %d", response.StatusCode)
	}
	document, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	if len(document) > maxDocumentBytes {
		return nil, fmt.Errorf("the answer is over the limit of %d bytes", maxDocumentBytes)
	}
	return document, err
}

// parseKeySet returns the public signing keys of a JWK set. It passes over
// others, so that a new kind of key at the issuer locks nobody out. A set that
// has none is no error: the issuer has withdrawn its keys.
func parseKeySet(document []byte) ([]key, error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if json.Unmarshal(document, &set) != nil || set.Keys == nil {
		return nil, errors.New("the issuer's keys are not a JWK set")
	}
	if len(set.Keys) > maxPublishedKeys {
		return nil, fmt.Errorf("the issuer has %d keys, over the limit of %d", len(set.Keys), maxPublishedKeys)
	}
	var keys []key
	for _, raw := range set.Keys {
		var jwk jose.JSONWebKey
		if jwk.UnmarshalJSON(withoutCertificates(raw)) != nil || jwk.Use != "" && jwk.Use != "sig" {
			continue
		}
		k, err := newPublicKey(jwk.Key)
		if err != nil {
			continue
		}
		// Ed25519 is the newer name for EdDSA on this curve.
		if only := algorithm(jwk.Algorithm); only != "" && only != "Ed25519" {
			if !slices.Contains(k.algorithms, only) {
				continue
			}
			k.algorithms = []algorithm{only}
		}
		k.id = jwk.KeyID
		keys = append(keys, k)
	}
	return keys, nil
}

// withoutCertificates drops the members of a JWK that repeat its key as X.509.
// Nothing checks them, and go-jose refuses a good key for a flaw in them, such
// as the negative serial numbers that WSO2's issuers have published.
func withoutCertificates(jwk []byte) []byte {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(jwk, &members) // what is no object stays no key
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool { return strings.HasPrefix(name, "x5") })
	jwk, _ = json.Marshal(members) // they were decoded from JSON
	return jwk
}
