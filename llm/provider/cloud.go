package provider

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/weft/weft/llm"
)

// cloud is a provider whose address depends on the user's account.
type cloud interface {
	// address returns the base URL for a model. given is the address that the
	// user named, without a final slash, or nil.
	address(getenv func(string) string, given *url.URL, model string) (string, error)
}

// signer is a cloud that also takes credentials other than a fixed key.
type signer interface {
	// credentials names the variable that leads to them, or is "" if there are none.
	credentials(getenv func(string) string) string
	// sign makes the client of o use them.
	sign(getenv func(string) string, o *llm.ModelOptions) error
	// keyNames says what to set if there is neither a key nor credentials.
	keyNames() string
}

var (
	cloudHost = regexp.MustCompile(`\.(azure\.(com|us|cn)|amazonaws\.com|api\.aws|googleapis\.com)$`)
	// regionName keeps a variable from changing the domain that gets the credentials.
	regionName = regexp.MustCompile(`^[a-z0-9-]{1,40}$`)
)

func isClaude(model string) bool { return strings.Contains(strings.ToLower(model), "claude") }

// wrapClient returns a copy of client, which may be nil, with wrap around its transport.
func wrapClient(client *http.Client, wrap func(next http.RoundTripper) http.RoundTripper) *http.Client {
	wrapped := *cmp.Or(client, new(http.Client))
	wrapped.Transport = wrap(cmp.Or(wrapped.Transport, http.DefaultTransport))
	return &wrapped
}

const azureEndpoint = "AZURE_OPENAI_ENDPOINT"

var azureDeploymentVars = []string{"AZURE_OPENAI_DEPLOYMENT", "AZURE_OPENAI_DEPLOYMENT_NAME"}

type azure struct{}

// address also takes the older form that Azure's portal shows, which has a
// deployment in its path and a dated version in its query.
func (azure) address(_ func(string) string, given *url.URL, _ string) (string, error) {
	if given == nil {
		return "", errors.New("set " + azureEndpoint + " to your resource's address, like https://RESOURCE.openai.azure.com")
	}
	prefix := given.Path
	if at := strings.LastIndex(prefix+"/", "/openai/"); at >= 0 {
		prefix = prefix[:at]
	} else if strings.HasSuffix(prefix, "/v1") {
		return given.String(), nil
	}
	given.Path = prefix + "/openai/v1"
	if query := given.Query(); strings.HasPrefix(query.Get("api-version"), "20") {
		query.Del("api-version")
		given.RawQuery = query.Encode()
	}
	return given.String(), nil
}
