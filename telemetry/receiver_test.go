package telemetry_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	pb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/store"
	"github.com/weft/weft/telemetry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const captureContent = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n%v\nwant:\n%v", what, got, want)
	}
}

type vars map[string]string

func (v vars) get(name string) string { return v[name] }

// receiver is an OTLP/HTTP server on loopback.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	last     *http.Request
	raw      []byte
	resource []*common.KeyValue
	spans    []*pb.Span
}

func newReceiver(t *testing.T) *receiver {
	r := new(receiver)
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var body io.Reader = req.Body
	if req.Header.Get("Content-Encoding") == "gzip" {
		body = expect.Must(gzip.NewReader(body))
	}
	raw := expect.Must(io.ReadAll(body))
	var data pb.TracesData
	if req.Header.Get("Content-Type") != "application/x-protobuf" || proto.Unmarshal(raw, &data) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last, r.raw = req, append(r.raw, raw...)
	for _, rs := range data.ResourceSpans {
		r.resource = rs.Resource.Attributes
		for _, ss := range rs.ScopeSpans {
			r.spans = append(r.spans, ss.Spans...)
		}
	}
}

func (r *receiver) env() vars { return vars{"OTEL_EXPORTER_OTLP_ENDPOINT": r.URL} }

// named returns the spans of that name, by their start.
func (r *receiver) named(name string) []*pb.Span {
	return r.where(func(s *pb.Span) bool { return s.Name == name })
}

func (r *receiver) where(keep func(*pb.Span) bool) []*pb.Span {
	spans := slices.DeleteFunc(slices.Clone(r.spans), func(s *pb.Span) bool { return !keep(s) })
	slices.SortStableFunc(spans, func(a, b *pb.Span) int { return cmp.Compare(a.StartTimeUnixNano, b.StartTimeUnixNano) })
	return spans
}

// outline draws the spans as trees, and checks that each lies within its parent.
// An error is shown as !type.
func (r *receiver) outline(t *testing.T) string {
	t.Helper()
	var out strings.Builder
	var draw func(s *pb.Span, depth int)
	draw = func(s *pb.Span, depth int) {
		out.WriteString("\n" + strings.Repeat("  ", depth) + s.Name)
		if s.Status.GetCode() == pb.Status_STATUS_CODE_ERROR {
			out.WriteString(" !" + attr(s.Attributes, "error.type"))
		}
		for _, c := range r.where(func(c *pb.Span) bool { return bytes.Equal(c.ParentSpanId, s.SpanId) }) {
			if !bytes.Equal(c.TraceId, s.TraceId) || c.StartTimeUnixNano < s.StartTimeUnixNano || c.EndTimeUnixNano > s.EndTimeUnixNano {
				t.Errorf("%s does not lie within its parent %s", c.Name, s.Name)
			}
			draw(c, depth+1)
		}
	}
	for _, root := range r.where(func(s *pb.Span) bool {
		return !slices.ContainsFunc(r.spans, func(p *pb.Span) bool { return bytes.Equal(p.SpanId, s.ParentSpanId) })
	}) {
		draw(root, 0)
	}
	return out.String()
}

func (r *receiver) sum(key string) (total int64) {
	for _, s := range r.spans {
		total += value(s.Attributes, key).GetIntValue()
	}
	return total
}

func value(attrs []*common.KeyValue, key string) *common.AnyValue {
	for _, a := range attrs {
		if a.Key == key {
			return a.Value
		}
	}
	return nil
}

func attr(attrs []*common.KeyValue, key string) string {
	switch v := value(attrs, key).GetValue().(type) {
	case *common.AnyValue_IntValue:
		return fmt.Sprint(v.IntValue)
	case *common.AnyValue_DoubleValue:
		return fmt.Sprint(v.DoubleValue)
	case *common.AnyValue_BoolValue:
		return fmt.Sprint(v.BoolValue)
	}
	return value(attrs, key).GetStringValue()
}

func has(t *testing.T, s *pb.Span, want vars) {
	t.Helper()
	for key, value := range want {
		equal(t, s.Name+": "+key, attr(s.Attributes, key), value)
	}
}

// session is one process's life: a tracer from the environment, and its log.
type session struct {
	*telemetry.Tracer
	db  store.Store
	log bytes.Buffer
}

var key = weft.Key{Owner: "alice", ID: "t1"}

func open(t *testing.T, env vars) *session {
	s := &session{db: store.NewMemory()}
	s.Tracer = expect.Must(telemetry.FromEnv(env.get, &telemetry.Options{Logger: slog.New(slog.NewTextHandler(&s.log, nil))}))
	t.Cleanup(func() { s.Shutdown(context.Background()) })
	return s
}

func (s *session) invoke(ctx context.Context, app weft.Compiled, run telemetry.Run) error {
	var opts weft.RunOptions
	run.Agent, run.Key = app.Untyped().Name(), key
	ctx, end := s.Start(ctx, run, &opts)
	_, err := app.Untyped().Thread(s.db, key).Invoke(ctx, run.Input, &opts)
	end(err)
	return err
}

// once is a whole short-lived process. It returns the run's error and the log.
func once(t *testing.T, env vars, app weft.Compiled, input *weft.Command) (log string, err error) {
	s := open(t, env)
	err = s.invoke(t.Context(), app, telemetry.Run{Input: input})
	s.Shutdown(t.Context())
	return s.log.String(), err
}
