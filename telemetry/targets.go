package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/weft/weft/telemetry/internal/otlp"
)

// otlpName returns the variable that holds a setting of the exporter: the one
// for traces, if that is set, or else the general one.
func (e *environment) otlpName(setting string) string {
	return e.first("OTEL_EXPORTER_OTLP_TRACES_"+setting, "OTEL_EXPORTER_OTLP_"+setting)
}

func (e *environment) collector() *otlp.Target {
	endpoint := e.otlpName("ENDPOINT")
	switch exporter := strings.ToLower(e.get("OTEL_TRACES_EXPORTER")); {
	case exporter == "none" || exporter == "" && e.get(endpoint) == "":
		return nil
	case exporter != "" && exporter != "otlp":
		e.failf("OTEL_TRACES_EXPORTER is %q; use otlp or none", exporter)
	}
	// A receiver of OTLP over HTTP takes protobuf, whether or not it takes JSON.
	if name := e.otlpName("PROTOCOL"); !e.is(name, "", "http/protobuf", "http/json") {
		e.failf("%s is %q, but only HTTP is built in; use http/protobuf and the collector's HTTP port, usually 4318", name, e.get(name))
	}
	t := e.target(endpoint, "http://localhost:4318", e.otlpName("HEADERS"))
	if endpoint == "OTEL_EXPORTER_OTLP_ENDPOINT" { // the one for traces is the whole address
		t.URL = t.URL.JoinPath("v1/traces")
	}
	for key, value := range e.pairs(t.Credentials) {
		e.header(t, t.Credentials, key, value)
	}
	compression := e.otlpName("COMPRESSION")
	t.Gzip = e.is(compression, "gzip")
	if !e.is(compression, "", "none", "gzip") {
		e.failf("%s is %q; use gzip or none", compression, e.get(compression))
	}
	t.TLS = e.tls()
	return t
}

func (e *environment) tls() *tls.Config {
	config := new(tls.Config)
	if name := e.otlpName("CERTIFICATE"); e.get(name) != "" {
		config.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(e.get(name)); err != nil {
			e.failf("%s must name a PEM file: %w", name, err)
		} else if !config.RootCAs.AppendCertsFromPEM(pem) {
			e.failf("%s must name a PEM file, but %s holds no certificate", name, e.get(name))
		}
	}
	if cert, key := e.otlpName("CLIENT_CERTIFICATE"), e.otlpName("CLIENT_KEY"); e.get(cert)+e.get(key) != "" {
		pair, err := tls.LoadX509KeyPair(e.get(cert), e.get(key))
		config.Certificates = []tls.Certificate{pair}
		if err != nil { // which would quote a key given in place of its file
			e.failf("%s and %s must name readable PEM files, of a certificate and its key", cert, key)
		}
	}
	return config
}

// langSmithName returns the variable that holds a setting of LangSmith's, whose
// own clients also read each under an older prefix.
func (e *environment) langSmithName(setting string) string {
	return e.first("LANGSMITH_"+setting, "LANGCHAIN_"+setting, "LANGSMITH_"+setting)
}

func (e *environment) langSmith() *otlp.Target {
	tracing, key := e.first("LANGSMITH_TRACING", e.langSmithName("TRACING_V2")), e.langSmithName("API_KEY")
	if !e.is(tracing, "true", "1") {
		return nil
	}
	if e.get(key) == "" {
		e.failf("%s is on, but %s is not set; set it, or turn tracing off", tracing, key)
	}
	t := e.target(e.langSmithName("ENDPOINT"), "https://api.smith.langchain.com", key)
	if strings.HasSuffix(strings.TrimRight(t.URL.Path, "/"), "/api") { // self-hosted
		t.URL = t.URL.JoinPath("v1")
	}
	t.URL, t.DropsOrphans = t.URL.JoinPath("otel/v1/traces"), true
	for setting, header := range map[string]string{"API_KEY": "X-Api-Key", "PROJECT": "Langsmith-Project", "WORKSPACE_ID": "X-Tenant-Id"} {
		if name := e.langSmithName(setting); e.get(name) != "" {
			e.header(t, name, header, e.get(name))
		}
	}
	return t
}

func (e *environment) langfuse() *otlp.Target {
	const keys = "LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY"
	public, secret := e.get("LANGFUSE_PUBLIC_KEY"), e.get("LANGFUSE_SECRET_KEY")
	if public+secret == "" || e.is("LANGFUSE_TRACING_ENABLED", "false", "0") {
		return nil
	}
	if public == "" || secret == "" {
		e.failf("only one of %s is set; set both, or neither", keys)
	}
	t := e.target(e.first("LANGFUSE_BASE_URL", "LANGFUSE_HOST"), "https://cloud.langfuse.com", keys)
	t.URL = t.URL.JoinPath("api/public/otel/v1/traces")
	t.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(public+":"+secret)))
	t.Header.Set("X-Langfuse-Ingestion-Version", "4")
	return t
}

// target returns the receiver at the address in the variable name.
func (e *environment) target(name, otherwise, credentials string) *otlp.Target {
	u, err := url.Parse(cmp.Or(e.get(name), otherwise))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		e.failf("%s is not an address; write it as http://HOST:PORT or https://HOST", name)
		u = new(url.URL)
	}
	return &otlp.Target{
		URL: u, Header: http.Header{}, Address: name, Credentials: credentials,
		Timeout: e.milliseconds(e.otlpName("TIMEOUT"), 10_000),
	}
}

// header adds a header that came from the variable name.
func (e *environment) header(t *otlp.Target, name, key, value string) {
	if !httpguts.ValidHeaderFieldName(key) || !httpguts.ValidHeaderFieldValue(value) {
		e.failf("%s has a character that an HTTP header cannot hold; look for a line break, or a space in a name", name)
	}
	t.Header.Set(key, value)
}
