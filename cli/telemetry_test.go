package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	pb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cli"
)

// runTraced runs the demo model, in a new folder whose .env holds dotenv.
func runTraced(t *testing.T, dotenv, traceParent string) (stderr string) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(".env", []byte(dotenv), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, notes strings.Builder
	status := cli.Run(t.Context(), []string{"run", "--db", "weft.db", "--model", "demo", "What is 6 * 7?"}, cli.Config{
		Stdin: strings.NewReader(""), Stdout: &out, Stderr: &notes,
		Getenv: func(name string) string { return map[string]string{"TRACEPARENT": traceParent}[name] },
	})
	if status != 0 || !strings.Contains(out.String(), "42") {
		t.Fatalf("the status is %d, after:\n%s%s", status, &out, &notes)
	}
	return notes.String()
}

func TestARunFlushesItsTraceAndJoinsTheCallers(t *testing.T) {
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	var data pb.TracesData
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(body, &data); err != nil {
			t.Error(err)
		}
	}))
	defer collector.Close()
	stderr := runTraced(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "00-"+traceID+"-b7ad6b7169203331-01")

	var names []string
	sums := map[string]int64{}
	for _, batch := range data.ResourceSpans {
		for _, span := range batch.ScopeSpans[0].Spans {
			names = append(names, span.Name)
			if fmt.Sprintf("%x", span.TraceId) != traceID {
				t.Errorf("%s is in the trace %x", span.Name, span.TraceId)
			}
			for _, a := range span.Attributes {
				sums[a.Key] += a.Value.GetIntValue()
			}
		}
	}
	usage := fmt.Sprintf(" %d input tokens, %d output tokens", sums["gen_ai.usage.input_tokens"], sums["gen_ai.usage.output_tokens"])
	if !slices.Contains(names, "chat demo") || !strings.Contains(stderr, usage) {
		t.Errorf("the spans %q have%s, but the command said:\n%s", names, usage, stderr)
	}
}

func TestTroubleWithTracesIsOnlyAWarning(t *testing.T) {
	dead := httptest.NewServer(nil)
	dead.Close()
	for setting, want := range map[string]string{
		"":                                 "spans were not delivered",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc": "no traces are sent",
	} {
		if stderr := runTraced(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+dead.URL+"\n"+setting, ""); !strings.Contains(stderr, want) {
			t.Errorf("the command did not say %q:\n%s", want, stderr)
		}
	}
}
