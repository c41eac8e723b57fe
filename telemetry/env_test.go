package telemetry_test

import (
	"context"
	"encoding/pem"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/agent"
	"github.com/weft/weft/telemetry"
)

func TestEachReceiverGetsTheTraceAndOnlyItsOwnKey(t *testing.T) {
	collector, smith, fuse := newReceiver(t), newReceiver(t), newReceiver(t)
	succeed(t, vars{
		"OTEL_EXPORTER_OTLP_ENDPOINT": collector.URL + "/base/", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
		"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20a+b==, x-team = red",
		"OTEL_SERVICE_NAME":          "shop", "OTEL_RESOURCE_ATTRIBUTES": "service.name=loses,deployment.environment.name=prod",
		"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": smith.URL, "LANGSMITH_API_KEY": "ls\r\n", "LANGSMITH_PROJECT": "demo",
		"LANGFUSE_HOST": fuse.URL, "LANGFUSE_PUBLIC_KEY": "pk", "LANGFUSE_SECRET_KEY": "sk",
	}, greeter(), "hi")
	for r, want := range map[*receiver]string{
		collector: "/base/v1/traces|Bearer a+b==|red|gzip|||",
		smith:     "/otel/v1/traces||||ls|demo|",
		fuse:      "/api/public/otel/v1/traces|Basic cGs6c2s=|||||4",
	} {
		got := r.last.URL.Path
		for _, name := range []string{"Authorization", "X-Team", "Content-Encoding", "X-Api-Key", "Langsmith-Project", "X-Langfuse-Ingestion-Version"} {
			got += "|" + r.last.Header.Get(name)
		}
		equal(t, "request", got, want)
		equal(t, "trace", r.outline(t), "\ninvoke_agent greeter\n  model\n    chat model")
		equal(t, "resource", attr(r.resource, "service.name")+" "+attr(r.resource, "deployment.environment.name"), "shop prod")
	}
}

func TestAddresses(t *testing.T) {
	r := newReceiver(t)
	for want, env := range map[string]vars{
		"/v1/traces":                 r.env(),
		"/exact":                     {"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": r.URL + "/exact"},
		"/api/v1/otel/v1/traces":     {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "k", "LANGSMITH_ENDPOINT": r.URL + "/api"},
		"/eu/otel/v1/traces":         {"LANGCHAIN_TRACING_V2": "true", "LANGCHAIN_API_KEY": "k", "LANGCHAIN_ENDPOINT": r.URL + "/eu"},
		"/api/public/otel/v1/traces": {"LANGFUSE_PUBLIC_KEY": "p", "LANGFUSE_SECRET_KEY": "s", "LANGFUSE_BASE_URL": r.URL, "LANGFUSE_HOST": r.URL + "/old"},
	} {
		succeed(t, env, greeter(), "hi")
		equal(t, "path", r.last.URL.Path, want)
	}
}

func TestAPrivateCertificateIsTrusted(t *testing.T) {
	r := new(receiver)
	r.Server = httptest.NewTLSServer(r)
	defer r.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	equal(t, "error", os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}), 0o600), nil)
	succeed(t, vars{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "OTEL_EXPORTER_OTLP_CERTIFICATE": file}, greeter(), "hi")
	equal(t, "spans", len(r.spans), 3)
}

func TestNothingIsSentUnlessItIsSetUp(t *testing.T) {
	r := newReceiver(t)
	for _, env := range []vars{
		{},
		{"LANGSMITH_API_KEY": "k", "LANGSMITH_ENDPOINT": r.URL},
		{"LANGSMITH_API_KEY": "k", "LANGSMITH_ENDPOINT": r.URL, "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "true"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "OTEL_SDK_DISABLED": "true"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "OTEL_TRACES_EXPORTER": "none"},
		{"LANGFUSE_HOST": r.URL, "LANGFUSE_PUBLIC_KEY": "p", "LANGFUSE_SECRET_KEY": "s", "LANGFUSE_TRACING_ENABLED": "False"},
	} {
		equal(t, "tracer", open(t, env).Tracer, nil)
	}
	succeed(t, vars{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0"}, greeter(), "hi")
	equal(t, "spans", len(r.spans), 0)
}

func TestABadSettingIsNamedAndNoSecretIsQuoted(t *testing.T) {
	r := newReceiver(t)
	for _, c := range [][2]string{
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "user:hunter2@localhost"},
		{"OTEL_EXPORTER_OTLP_HEADERS", "Authorization: hunter2"},
		{"OTEL_EXPORTER_OTLP_TRACES_HEADERS", "a=hunter2%0D%0Ab: c"},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"},
		{"OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"},
		{"OTEL_EXPORTER_OTLP_TIMEOUT", "10s"},
		{"OTEL_EXPORTER_OTLP_CERTIFICATE", "missing.pem"},
		{"OTEL_EXPORTER_OTLP_CLIENT_KEY", "hunter2"},
		{"OTEL_TRACES_EXPORTER", "zipkin"},
		{"OTEL_TRACES_SAMPLER", "sometimes"},
		{"OTEL_BSP_MAX_QUEUE_SIZE", "-1"},
		{"LANGSMITH_TRACING", "true"},
		{"LANGFUSE_SECRET_KEY", "hunter2"},
	} {
		env := vars{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "LANGSMITH_ENDPOINT": r.URL, "LANGFUSE_HOST": r.URL}
		env[c[0]] = c[1]
		tracer, err := telemetry.FromEnv(env.get, nil)
		if tracer != nil || err == nil || !strings.Contains(err.Error(), c[0]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s=%s gave the error %v", c[0], c[1], err)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s
}

func TestAFailingReceiverCostsOneLineOfLog(t *testing.T) {
	dead := serve(t, nil)
	dead.Close()
	elsewhere := newReceiver(t)
	for want, server := range map[string]*httptest.Server{
		"check OTEL_EXPORTER_OTLP_ENDPOINT, and that": dead,
		"(HTTP 401); check OTEL_EXPORTER_OTLP_HEADERS": serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Key"), http.StatusUnauthorized)
		}),
		"HTTP 307": serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}),
		`spans=2 error="the receiver rejected 2`: serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte{0x0a, 2, 0x08, 2}) }),
	} {
		log, err := once(t, vars{"OTEL_EXPORTER_OTLP_ENDPOINT": server.URL + "?key=hunter2", "OTEL_EXPORTER_OTLP_HEADERS": "key=hunter2"}, greeter(), agent.Say("hi"))
		if err != nil || strings.Count(log, "\n") != 1 || !strings.Contains(log, want) || strings.Contains(log, "hunter2") {
			t.Errorf("the run's error is %v, and the log %q; want one line with %q", err, log, want)
		}
	}
	equal(t, "spans sent after a redirect", len(elsewhere.spans), 0)
}

func TestABusyReceiverIsTriedAgain(t *testing.T) {
	r := newReceiver(t)
	var requests atomic.Int32
	busy := serve(t, func(w http.ResponseWriter, req *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.ServeHTTP(w, req)
	})
	succeed(t, vars{"OTEL_EXPORTER_OTLP_ENDPOINT": busy.URL}, greeter(), "hi")
	equal(t, "spans", len(r.spans), 3)
}

func TestAStalledReceiverHoldsUpNeitherRunsNorTheExitNorOtherReceivers(t *testing.T) {
	stalled := make(chan struct{}, 1)
	slow := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case stalled <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	})
	env := vars{
		"OTEL_EXPORTER_OTLP_ENDPOINT": slow.URL, "OTEL_EXPORTER_OTLP_TIMEOUT": "10000000", "OTEL_BSP_EXPORT_TIMEOUT": "10000000",
	}
	t.Run("with a full queue", func(t *testing.T) {
		env := maps.Clone(env)
		env["OTEL_BSP_MAX_QUEUE_SIZE"] = "3"
		s := open(t, env)
		for i := range 10 {
			equal(t, "error", s.invoke(t.Context(), greeter(), telemetry.Run{Input: agent.Say("hi")}), nil)
			if i == 0 {
				<-stalled
			}
		}
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		s.Shutdown(gone)
		if !strings.Contains(s.log.String(), "spans=30") {
			t.Errorf("the log does not count the lost spans: %s", &s.log)
		}
	})
	t.Run("beside a healthy one", func(t *testing.T) {
		healthy := newReceiver(t)
		maps.Copy(env, vars{"LANGFUSE_HOST": healthy.URL, "LANGFUSE_PUBLIC_KEY": "p", "LANGFUSE_SECRET_KEY": "s"})
		if log, err := once(t, env, greeter(), agent.Say("hi")); err != nil || !strings.Contains(log, "did not answer in time") {
			t.Errorf("the run's error is %v, and the log %q", err, log)
		}
		equal(t, "spans", len(healthy.spans), 3)
	})
}

func FuzzHeaders(f *testing.F) {
	f.Add("a=b,c=d%20e")
	f.Add("a=%0A,=,%")
	r := httptest.NewServer(new(receiver))
	defer r.Close()
	f.Fuzz(func(t *testing.T, list string) {
		tracer, err := telemetry.FromEnv(vars{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL, "OTEL_EXPORTER_OTLP_HEADERS": list}.get, nil)
		tracer.Shutdown(t.Context())
		if (tracer == nil) == (err == nil) {
			t.Errorf("the tracer is %v, and the error %v; want just one", tracer, err)
		}
	})
}
