package provider

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver"
)

const (
	awsKeyID  = "AWS_ACCESS_KEY_ID"
	awsSecret = "AWS_SECRET_ACCESS_KEY"
)

var (
	// mantleModel is a name without a geography or a version, which only the
	// endpoint bedrock-mantle takes.
	mantleModel = regexp.MustCompile(`^(anthropic\.|openai\.gpt-\d|xai\.)[^:]*$`)
	bedrockHost = regexp.MustCompile(`(?:^|\.)bedrock-[a-z-]+\.([a-z0-9-]+)\.`)
)

type bedrock struct{}

func awsRegion(getenv func(string) string) (string, error) {
	region, _ := firstSet(getenv, []string{"AWS_REGION", "AWS_DEFAULT_REGION"})
	if !regionName.MatchString(region) {
		return "", errors.New("set AWS_REGION to a region that has Bedrock, like us-east-1")
	}
	return region, nil
}

func (bedrock) address(getenv func(string) string, given *url.URL, model string) (string, error) {
	if given == nil {
		region, err := awsRegion(getenv)
		if err != nil {
			return "", err
		}
		given = &url.URL{Scheme: "https", Host: "bedrock-runtime." + region + ".amazonaws.com"}
		if mantleModel.MatchString(model) {
			given.Host = "bedrock-mantle." + region + ".api.aws"
		}
	}
	switch {
	case given.Path != "":
	case isClaude(model):
		given.Path = "/anthropic"
	default:
		given.Path = "/openai/v1"
	}
	return given.String(), nil
}

func (bedrock) credentials(getenv func(string) string) string {
	if id, _ := firstSet(getenv, []string{awsKeyID}); id != "" {
		return awsKeyID
	}
	return ""
}

func (bedrock) keyNames() string {
	return "AWS_BEARER_TOKEN_BEDROCK, or " + awsKeyID + " and " + awsSecret
}

func (bedrock) sign(getenv func(string) string, o *llm.ModelOptions) error {
	t := awsTransport{service: "bedrock"}
	t.credentials.AccessKeyID, _ = firstSet(getenv, []string{awsKeyID})
	t.credentials.SecretAccessKey, _ = firstSet(getenv, []string{awsSecret})
	t.credentials.SessionToken, _ = firstSet(getenv, []string{"AWS_SESSION_TOKEN"})
	if t.credentials.SecretAccessKey == "" {
		return fmt.Errorf("provider: %w", missingKey{"bedrock", awsSecret + " beside " + awsKeyID})
	}
	host := driver.Host(o.BaseURL)
	if strings.Contains(host, "bedrock-mantle") {
		t.service = "bedrock-mantle"
	}
	region, err := awsRegion(getenv)
	if match := bedrockHost.FindStringSubmatch(host); match != nil {
		region, err = match[1], nil
	}
	if err != nil {
		return fmt.Errorf("provider: %w", err)
	}
	t.region = region
	if token := t.credentials.SessionToken; token != "" {
		// AWS quotes it when it refuses a signature. As a header, it is removed from errors.
		headers := map[string]string{"X-Amz-Security-Token": token}
		maps.Copy(headers, o.Headers)
		o.Headers = headers
	}
	o.KeyVar = "current credentials in " + awsKeyID + " and " + awsSecret
	o.HTTPClient = wrapClient(o.HTTPClient, func(next http.RoundTripper) http.RoundTripper {
		t.next = next
		return t
	})
	return nil
}

// awsTransport signs requests with Signature Version 4.
type awsTransport struct {
	next            http.RoundTripper
	credentials     credentials.Credentials
	service, region string
}

func (t awsTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body) // A driver only posts.
	if err := errors.Join(err, r.Body.Close()); err != nil {
		return nil, err
	}
	signed := r.Clone(r.Context())
	signed.Body = io.NopCloser(bytes.NewReader(body))
	sum := sha256.Sum256(body)
	err = sigv4.New().SignRequest(&sigv4.SignRequestInput{
		Request: signed, PayloadHash: sum[:], Credentials: t.credentials, Service: t.service, Region: t.region,
	})
	if err != nil {
		return nil, err
	}
	return t.next.RoundTrip(signed)
}
