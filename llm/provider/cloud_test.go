package provider_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/provider"
)

func TestCloudAddressesAndKeys(t *testing.T) {
	const (
		azure   = "AZURE_OPENAI_API_KEY=key AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com"
		azureV1 = "https://r.openai.azure.com/openai/v1/responses"
		aws     = "AWS_BEARER_TOKEN_BEDROCK=key AWS_REGION=eu-west-1"
		runtime = "https://bedrock-runtime.eu-west-1.amazonaws.com"
		mantle  = "https://bedrock-mantle.eu-west-1.api.aws"
		google  = "VERTEX_ACCESS_TOKEN=key GOOGLE_CLOUD_PROJECT=p"
		openAPI = "/endpoints/openapi/chat/completions"
		bearer  = "Authorization: Bearer key"
	)
	for _, c := range []struct{ spec, settings, url, header string }{
		{"azure:gpt-6-luna", azure + "/", azureV1, "Api-Key: key"},
		{"azure:gpt-6-luna", azure + "/openai/v1/", azureV1, "Api-Key: key"},
		{"azure:gpt-6-luna", azure + "/openai/deployments/d/chat/completions?api-version=2025-01-01", azureV1, "Api-Key: key"},
		{"azure:gpt-6-luna", "AZURE_OPENAI_AD_TOKEN=a.b.c AZURE_OPENAI_ENDPOINT=https://r.openai.azure.com", azureV1,
			"Authorization: Bearer a.b.c"},
		{"bedrock:global.anthropic.claude-haiku-5-5", aws, runtime + "/anthropic/v1/messages", "X-Api-Key: key"},
		{"bedrock:anthropic.claude-haiku-5-5", aws, mantle + "/anthropic/v1/messages", "X-Api-Key: key"},
		{"bedrock:global.openai.gpt-6-luna", aws, runtime + "/openai/v1/responses", bearer},
		{"bedrock:openai.gpt-5.5", aws, mantle + "/openai/v1/responses", bearer},
		{"bedrock:openai.gpt-oss-120b-1:0", aws, runtime + "/openai/v1/chat/completions", bearer},
		{"vertex:google/gemini-3.8-flash", google, "https://aiplatform.googleapis.com/v1/projects/p/locations/global" + openAPI, bearer},
		{"vertex:gemini-3.8-flash", google + " GOOGLE_CLOUD_LOCATION=us-east5",
			"https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5" + openAPI, bearer},
		{"vertex:claude-haiku-4-5@20251001", google + " GOOGLE_CLOUD_LOCATION=eu",
			"https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu" +
				"/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict", bearer},
	} {
		wire, info, err := refused(t, c.spec, c.settings, llm.ModelOptions{})
		name, value, _ := strings.Cut(c.header, ": ")
		if r := wire.Request; r.URL.String() != c.url || r.Header.Get(name) != value {
			t.Errorf("%s posts to %s with %v", c.spec, r.URL, r.Header)
		}
		if !errors.Is(err, llm.ErrAuth) || info.Price == nil {
			t.Errorf("%s has the price %v, and fails with %v", c.spec, info.Price, err)
		}
	}
}

var awsAuthorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=ID/(\S+), SignedHeaders=(\S+), Signature=(\w+)$`)

// signatureOf computes Signature Version 4 as AWS does on receipt.
func signatureOf(r *http.Request, body, secret, scope, signedHeaders string) string {
	mac := func(key []byte, text string) []byte {
		h := hmac.New(sha256.New, key)
		h.Write([]byte(text))
		return h.Sum(nil)
	}
	lines := []string{r.Method, r.URL.EscapedPath(), ""}
	headers := r.Header.Clone()
	headers.Set("Host", r.URL.Host)
	for name := range strings.SplitSeq(signedHeaders, ";") {
		lines = append(lines, name+":"+headers.Get(name))
	}
	lines = append(lines, "", signedHeaders, fmt.Sprintf("%x", sha256.Sum256([]byte(body))))
	key := []byte("AWS4" + secret)
	for part := range strings.SplitSeq(scope, "/") {
		key = mac(key, part)
	}
	request := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return fmt.Sprintf("%x", mac(key, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, request)))
}

func TestBedrockSignsRequests(t *testing.T) {
	const settings = "AWS_ACCESS_KEY_ID=ID AWS_SECRET_ACCESS_KEY=secret AWS_SESSION_TOKEN=session-token AWS_REGION=eu-west-1"
	for _, c := range []struct{ model, address, scope string }{
		{"global.anthropic.claude-haiku-5-5", "", "/eu-west-1/bedrock/aws4_request"},
		{"openai.gpt-5.5", "", "/eu-west-1/bedrock-mantle/aws4_request"},
		{"zai.glm-5", "https://bedrock-runtime.us-west-2.amazonaws.com", "/us-west-2/bedrock/aws4_request"},
	} {
		wire := &drivertest.Wire{Status: 403, Reply: `{"message":"expected x-amz-security-token:session-token"}`}
		model, err := provider.FromEnv("bedrock:"+c.model, env(settings), &llm.ModelOptions{BaseURL: c.address, HTTPClient: wire.Client()})
		if err != nil {
			t.Fatal(err)
		}
		_, err = drivertest.Generate(t, model, nil)
		if text := fmt.Sprint(err); !errors.Is(err, llm.ErrAuth) || strings.Contains(text, "session-token") || !strings.Contains(text, "AWS_ACCESS_KEY_ID") {
			t.Errorf("got %v", err)
		}
		r := wire.Request
		match := awsAuthorization.FindStringSubmatch(r.Header.Get("Authorization"))
		if match == nil || !strings.HasSuffix(match[1], c.scope) || !strings.Contains(match[2], "x-amz-security-token") {
			t.Fatalf("%s is sent with %v", c.model, r.Header)
		}
		if want := signatureOf(r, wire.Body, "secret", match[1], match[2]); match[3] != want {
			t.Errorf("%s has the signature %s, want %s", c.model, match[3], want)
		}
	}
}

// mockGoogle gives out tokens, and answers as Vertex.
type mockGoogle struct {
	// lifetime is that of a token in seconds, and the statuses are 0 for success.
	lifetime, tokenStatus, modelStatus int

	mu     sync.Mutex
	issued int
	seen   []string
}

func (g *mockGoogle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/token" && g.tokenStatus != 0:
		http.Error(w, `{"error":"invalid_grant"}`, g.tokenStatus)
	case r.URL.Path == "/token":
		g.issued++
		fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"Bearer","expires_in":%d}`, g.issued, g.lifetime)
	case g.modelStatus != 0:
		http.Error(w, "no access for "+r.Header.Get("Authorization"), g.modelStatus)
	default:
		g.seen = append(g.seen, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		fmt.Fprint(w, `{"choices":[{"message":{"content":"Hi."}}]}`)
	}
}

func TestVertexFetchesAndRenewsItsToken(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	keyText := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	for name, c := range map[string]struct {
		kind   string
		google *mockGoogle
		seen   []string
		err    error
	}{
		"a token is kept":         {"service_account", &mockGoogle{lifetime: 3600}, []string{"token-1", "token-1"}, nil},
		"an old one is renewed":   {"service_account", &mockGoogle{lifetime: 1}, []string{"token-1", "token-2"}, nil},
		"gcloud's login":          {"authorized_user", &mockGoogle{lifetime: 3600}, []string{"token-1", "token-1"}, nil},
		"refused credentials":     {"service_account", &mockGoogle{tokenStatus: 400}, nil, llm.ErrAuth},
		"an outage":               {"authorized_user", &mockGoogle{tokenStatus: 503}, nil, llm.ErrUnavailable},
		"a token that is refused": {"service_account", &mockGoogle{lifetime: 3600, modelStatus: 403}, nil, llm.ErrAuth},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.google)
			defer server.Close()
			file, _ := json.Marshal(map[string]string{
				"type": c.kind, "token_uri": server.URL + "/token",
				"client_email": "a@h.invalid", "private_key": string(keyText), "refresh_token": "refresh",
			})
			folder := t.TempDir()
			path := filepath.Join(folder, "application_default_credentials.json")
			if err := os.WriteFile(path, file, 0o600); err != nil {
				t.Fatal(err)
			}
			settings := map[string]string{"GOOGLE_CLOUD_PROJECT": "p", "VERTEX_BASE_URL": server.URL, "CLOUDSDK_CONFIG": folder}
			if c.kind == "service_account" {
				settings["GOOGLE_APPLICATION_CREDENTIALS"], settings["CLOUDSDK_CONFIG"] = path, ""
			}
			model, err := provider.FromEnv("vertex:gemini-3.8-flash", func(name string) string { return settings[name] }, nil)
			if err != nil {
				t.Fatal(err)
			}
			for range 2 {
				_, err := drivertest.Generate(t, model, nil)
				if !errors.Is(err, c.err) || strings.Contains(fmt.Sprint(err), "token-") {
					t.Errorf("got %v, want %v", err, c.err)
				}
			}
			if !slices.Equal(c.google.seen, c.seen) {
				t.Errorf("Vertex saw %v, want %v", c.google.seen, c.seen)
			}
		})
	}
}
