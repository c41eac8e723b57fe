package auth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

type algorithm = jose.SignatureAlgorithm

var (
	secretAlgorithms = []algorithm{jose.HS256, jose.HS384, jose.HS512}
	rsaAlgorithms    = []algorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512}
	curveAlgorithms  = map[string]algorithm{"P-256": jose.ES256, "P-384": jose.ES384, "P-521": jose.ES512}
	publicAlgorithms = slices.Concat(rsaAlgorithms, []algorithm{jose.ES256, jose.ES384, jose.ES512, jose.EdDSA})
)

// key verifies signatures of its own algorithms only, so that a token cannot
// choose how the key is read.
type key struct {
	id         string
	material   any
	algorithms []algorithm
}

func (k key) signed(t parsedToken) bool {
	if !slices.Contains(k.algorithms, algorithm(t.Algorithm)) {
		return false
	}
	_, err := t.signed.Verify(k.material)
	return err == nil
}

func newPublicKey(material any) (key, error) {
	switch k := material.(type) {
	case *rsa.PublicKey:
		if bits := k.N.BitLen(); bits < 2048 {
			return key{}, fmt.Errorf("an RSA key of %d bits can be broken; use at least 2048", bits)
		}
		return key{material: k, algorithms: rsaAlgorithms}, nil
	case *ecdsa.PublicKey:
		if only, ok := curveAlgorithms[k.Params().Name]; ok {
			return key{material: k, algorithms: []algorithm{only}}, nil
		}
	case ed25519.PublicKey:
		return key{material: k, algorithms: []algorithm{jose.EdDSA}}, nil
	}
	return key{}, errors.New("no JWT is signed with this kind of key; use RSA, ECDSA (P-256, P-384, P-521) or Ed25519")
}

// parsePEM reads every block of text, which may be indented.
func parsePEM(text string) ([]key, error) {
	var trimmed []byte
	for line := range strings.Lines(text) {
		trimmed = append(append(trimmed, strings.Trim(line, "\ufeff \t\r\n")...), '\n')
	}
	var keys []key
	for block, rest := pem.Decode(trimmed); block != nil; block, rest = pem.Decode(rest) {
		material, err := parseBlock(block)
		if err != nil {
			return nil, err
		}
		k, err := newPublicKey(material)
		if err != nil {
			return nil, err
		}
		keys = append(keys, k)
	}
	// Decode passes over a damaged block in silence.
	if len(keys) == 0 || len(keys) != strings.Count(text, "-----BEGIN") {
		return nil, errors.New("it is not whole PEM text; give all lines from -----BEGIN PUBLIC KEY----- to -----END PUBLIC KEY-----")
	}
	return keys, nil
}

func parseBlock(block *pem.Block) (material any, err error) {
	switch {
	case strings.Contains(block.Type, "PRIVATE"):
		return nil, errors.New("it is a private key; give the public one, which `openssl pkey -pubout` prints")
	case block.Type == "RSA PUBLIC KEY":
		material, err = x509.ParsePKCS1PublicKey(block.Bytes)
	case block.Type == "CERTIFICATE":
		var certificate *x509.Certificate
		certificate, err = x509.ParseCertificate(block.Bytes)
		if err == nil {
			material = certificate.PublicKey
		}
	default:
		material, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("its block %.40q holds no readable key; export the key again", block.Type)
	}
	return material, nil
}
