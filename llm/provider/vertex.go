package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/llm"
)

const (
	googleCredentials = "GOOGLE_APPLICATION_CREDENTIALS"
	googleProject     = "GOOGLE_CLOUD_PROJECT"
	googleLocation    = "GOOGLE_CLOUD_LOCATION"
	googleScope       = "https://www.googleapis.com/auth/cloud-platform"

	// openAIPath follows the location for every model but Claude.
	openAIPath = "/endpoints/openapi"

	maxCredentialsSize = 1 << 20
	maxRefusalSize     = 64 << 10
	tokenTimeout       = 30 * time.Second
)

type vertex struct{}

func (vertex) address(getenv func(string) string, given *url.URL, model string) (string, error) {
	location, _ := firstSet(getenv, []string{googleLocation})
	location = cmp.Or(location, "global")
	if !regionName.MatchString(location) {
		return "", errors.New("set " + googleLocation + " to a location, like global or us-central1")
	}
	if given == nil {
		given = &url.URL{Scheme: "https", Host: vertexHost(location)}
	}
	if !strings.Contains(given.Path, "/projects/") {
		project, _ := firstSet(getenv, []string{googleProject})
		if project == "" || strings.ContainsAny(project, "/ ") {
			return "", errors.New("set " + googleProject + " to the id of your Google Cloud project")
		}
		given.Path = strings.TrimSuffix(given.Path, "/v1") + "/v1/projects/" + project + "/locations/" + location
	}
	given.Path = strings.TrimSuffix(given.Path, openAIPath)
	if !isClaude(model) && !strings.Contains(given.Path, "/endpoints/") {
		given.Path += openAIPath
	}
	return given.String(), nil
}

func vertexHost(location string) string {
	switch location {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + location + ".rep.googleapis.com"
	}
	return location + "-aiplatform.googleapis.com"
}

// credentialsFile returns the file that the environment names, or else, for a
// named project, the one that gcloud has left, and the variable that led there.
func credentialsFile(getenv func(string) string) (path, variable string) {
	if path, _ := firstSet(getenv, []string{googleCredentials}); path != "" {
		return path, googleCredentials
	}
	if getenv(googleProject) == "" {
		return "", ""
	}
	for _, place := range [][2]string{{"CLOUDSDK_CONFIG", ""}, {"APPDATA", "gcloud"}, {"HOME", ".config/gcloud"}} {
		folder := getenv(place[0])
		path := filepath.Join(folder, place[1], "application_default_credentials.json")
		if _, err := os.Stat(path); folder != "" && err == nil {
			return path, googleProject
		}
	}
	return "", ""
}

func (vertex) credentials(getenv func(string) string) string {
	_, variable := credentialsFile(getenv)
	return variable
}

func (vertex) keyNames() string {
	return googleCredentials + " or VERTEX_ACCESS_TOKEN, or run `gcloud auth application-default login`"
}

func (vertex) sign(getenv func(string) string, o *llm.ModelOptions) error {
	path, _ := credentialsFile(getenv)
	text, err := textfile.ReadFile(path, maxCredentialsSize)
	if err != nil {
		return fmt.Errorf("provider: Google's credentials cannot be read: %w; check %s", err, googleCredentials)
	}
	client := *cmp.Or(o.HTTPClient, new(http.Client))
	client.Timeout = tokenTimeout
	// The source keeps this context for every token that it fetches.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &client)
	var file struct{ Type google.CredentialsType }
	_ = json.Unmarshal([]byte(text), &file) // The next line refuses what is not JSON.
	found, err := google.CredentialsFromJSONWithType(ctx, []byte(text), file.Type, googleScope)
	if err != nil {
		// The cause is left out, as it may quote the key.
		return fmt.Errorf("provider: %s holds no credentials of Google's; set %s to a service account's JSON key",
			path, googleCredentials)
	}
	o.KeyVar = googleCredentials + " to credentials that may use Vertex AI in this project"
	o.HTTPClient = wrapClient(o.HTTPClient, func(next http.RoundTripper) http.RoundTripper {
		return googleTransport{next, oauth2.ReuseTokenSource(nil, found.TokenSource)}
	})
	return nil
}

// googleTransport adds a token, which it renews before its hour is over.
type googleTransport struct {
	next   http.RoundTripper
	tokens oauth2.TokenSource
}

func (t googleTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	token, err := t.tokens.Token()
	if err != nil {
		_ = r.Body.Close()
		return tokenFailure(r, err)
	}
	r = r.Clone(r.Context())
	token.SetAuthHeader(r)
	resp, err := t.next.RoundTrip(r)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	// The driver does not know this token, so it cannot remove it from an error.
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalSize))
	scrubbed := *resp
	scrubbed.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), token.AccessToken, "[redacted]")))
	return &scrubbed, nil
}

// tokenFailure answers in Vertex's place when Google refuses the credentials, so
// that the failure is one of authentication, and not an outage to wait out.
func tokenFailure(r *http.Request, err error) (*http.Response, error) {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refusal.Response.StatusCode/100 != 4 || refusal.Response.StatusCode == http.StatusTooManyRequests {
		return nil, fmt.Errorf("no token from Google: %w", err)
	}
	body := io.NopCloser(strings.NewReader("Google gave no token: " + string(refusal.Body)))
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: body, Request: r}, nil
}
