package openai_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/internal/driver/drivertest"
	"github.com/weft/weft/llm/openai"
)

func failure(t *testing.T, model llm.Model, req *llm.Request) *llm.Error {
	t.Helper()
	_, err := drivertest.Generate(t, model, req)
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	return e
}

func TestFailuresAreClassified(t *testing.T) {
	said := func(message string) string { return `{"error":{"message":"` + message + `"}}` }
	for _, c := range []struct {
		status int
		body   string
		// withFormat is the kind for a request with a format, if it differs.
		kind, withFormat error
	}{
		{401, "", llm.ErrAuth, nil},
		{403, said("no access"), llm.ErrAuth, nil},
		{400, "[" + said("Please pass a valid API key") + "]", llm.ErrAuth, nil},
		{402, said("Insufficient Balance"), llm.ErrQuota, nil},
		{400, `{"error":{"code":"Arrearage"}}`, llm.ErrQuota, nil},
		{429, `{"error":{"type":"exceeded_current_quota_error"}}`, llm.ErrQuota, nil},
		{429, `[{"error":{"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]`, llm.ErrRateLimit, nil},
		{429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota. For details, see: https://h.invalid/error-code#token-limit"}}`, llm.ErrRateLimit, nil},
		{429, `{"error":{"code":"Throttling.AllocationQuota","message":"Free allocated quota exceeded."}}`, llm.ErrQuota, nil},
		{403, `{"error":{"code":"unsupported_country_region_territory"}}`, llm.ErrUnavailable, nil},
		{400, said("User location is not supported for the API use."), llm.ErrUnavailable, nil},
		{400, said("The input token count exceeds the maximum"), llm.ErrContextOverflow, nil},
		{400, said("This model's maximum prompt length is 8"), llm.ErrContextOverflow, nil},
		{400, said("Please reduce the length of the messages"), llm.ErrContextOverflow, nil},
		{500, said("the request exceeds the available context size"), llm.ErrContextOverflow, nil},
		{400, `{"error":{"code":"data_inspection_failed"}}`, llm.ErrRefusal, nil},
		{400, said("This response_format type is unavailable now"), llm.ErrRequest, llm.ErrFormat},
		{422, "Failed to deserialize the JSON body", llm.ErrRequest, llm.ErrFormat},
		{500, said("JSON schema conversion failed"), llm.ErrUnavailable, llm.ErrFormat},
		{404, `{"error":"model not found"}`, llm.ErrRequest, nil},
		{408, "", llm.ErrUnavailable, nil},
		{502, "<html><title>Bad Gateway</title>", llm.ErrUnavailable, nil},
	} {
		model := openChat(t, &drivertest.Wire{Status: c.status, Reply: c.body})
		plain := failure(t, model, nil)
		formatted := failure(t, model, &llm.Request{Format: &llm.Format{Mode: llm.FormatJSON}})
		if !errors.Is(plain, c.kind) || plain.Status != c.status || !errors.Is(formatted, cmp.Or(c.withFormat, c.kind)) {
			t.Errorf("%d %s gives\n%v\nand with a format\n%v", c.status, c.body, plain, formatted)
		}
	}
}

func TestRetryAdviceIsPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, wire := range map[time.Duration]*drivertest.Wire{
			2 * time.Second:         {Header: http.Header{"Retry-After": {"2"}}},
			150 * time.Millisecond:  {Header: http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"150"}}},
			time.Minute:             {Header: http.Header{"Retry-After": {time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}}},
			24 * time.Hour:          {Header: http.Header{"Retry-After": {"1e99"}}},
			0:                       {Header: http.Header{"Retry-After": {"NaN"}, "X-Should-Retry": {"false"}}},
			1500 * time.Millisecond: {Reply: `{"error":{"message":"Please try again in 1.5s."}}`},
		} {
			wire.Status = 429
			if e := failure(t, openChat(t, wire), nil); e.RetryAfter != want || e.Final != (want == 0) {
				t.Errorf("%v gives %v, final %v", wire.Header, e.RetryAfter, e.Final)
			}
		}
	})
}

func TestErrorsAreShortAndHoldNoSecrets(t *testing.T) {
	wire := &drivertest.Wire{Status: 401, Reply: `{"error":{"message":"bad sk-SECRET-1 SECRET-2 SECRET-3 SECRET-4\u001b[2J\n` + strings.Repeat("长", 9000) + `"}}`}
	text := failure(t, open(t, wire, "", options{
		APIKey: "sk-SECRET-1", KeyVar: "MY_KEY", BaseURL: "http://u:SECRET-2@h.invalid/v1?key=SECRET-3", Headers: map[string]string{"X-Auth": "Token SECRET-4"},
	}), nil).Error()
	if strings.Contains(text, "SECRET") || strings.ContainsAny(text, "\x1b\n") || len(text) > 2200 || !strings.HasSuffix(text, "check MY_KEY") {
		t.Error(text)
	}
}

func at(t *testing.T, o options) llm.Model {
	t.Helper()
	model, err := openai.New("m", &o)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestAnUnreachableProviderIsNamed(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	e := failure(t, at(t, options{BaseURL: "http://SECRET-1:SECRET-2@" + server.Listener.Addr().String() + "/v1?k=SECRET-3"}), nil)
	if !errors.Is(e, llm.ErrUnavailable) || e.Address != server.URL+"/v1" || strings.Contains(e.Error(), "SECRET") {
		t.Error(e)
	}
}

func TestADroppedConnectionSaysSo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, events(hello))
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	if e := failure(t, at(t, options{BaseURL: server.URL}), nil); !errors.Is(e, llm.ErrUnavailable) || !strings.Contains(e.Message, "broke off") {
		t.Error(e)
	}
}

func TestARedirectToAnotherServerIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	if e := failure(t, at(t, options{BaseURL: server.URL}), nil); reached.Load() || !strings.Contains(e.Message, other.URL) {
		t.Errorf("reached: %v; %v", reached.Load(), e)
	}
}

func TestAnOversizedEventIsRefused(t *testing.T) {
	e := failure(t, openChat(t, &drivertest.Wire{Reply: "data: " + strings.Repeat("x", 17<<20)}), nil)
	if !e.Final || !strings.Contains(e.Message, "too large") {
		t.Error(e)
	}
}

// paced sends one piece a minute, then the last one for ever or else nothing.
type paced struct {
	ctx     context.Context
	pieces  []string
	forEver bool
}

func (p *paced) RoundTrip(r *http.Request) (*http.Response, error) {
	p.ctx = r.Context()
	if p.pieces == nil {
		<-p.ctx.Done()
		return nil, p.ctx.Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(p)}, nil
}

func (p *paced) Read(b []byte) (int, error) {
	var next <-chan time.Time
	if len(p.pieces) > 0 {
		next = time.After(time.Minute)
	}
	select {
	case <-p.ctx.Done():
		return 0, p.ctx.Err()
	case <-next:
	}
	n := copy(b, p.pieces[0])
	if len(p.pieces) > 1 || !p.forEver {
		p.pieces = p.pieces[1:]
	}
	return n, nil
}

func TestStalls(t *testing.T) {
	const keepAlive = ": wait\n\n"
	for name, c := range map[string]struct {
		paced
		stalls bool
	}{
		"no headers":            {paced{}, true},
		"silence in the middle": {paced{pieces: []string{events(hello)}}, true},
		"only keep-alives":      {paced{pieces: []string{keepAlive}, forEver: true}, true},
		"slow but alive":        {paced{pieces: []string{keepAlive, keepAlive, events(hello), keepAlive, keepAlive, events(hello), events(stop, "[DONE]")}}, false},
		"silence after the end": {paced{pieces: []string{events(hello, stop)}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				model := at(t, options{BaseURL: "http://h.invalid", StallTimeout: 90 * time.Second, HTTPClient: &http.Client{Transport: &c.paced}})
				slowConsumer := func(llm.Delta) { time.Sleep(time.Hour) }
				_, err := model.Generate(t.Context(), &llm.Request{}, slowConsumer)
				if (err != nil) != c.stalls || c.stalls && (!errors.Is(err, llm.ErrUnavailable) || !strings.Contains(err.Error(), "stalled")) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestCancellationIsNotTheProvidersFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		model := at(t, options{BaseURL: "http://h.invalid", HTTPClient: &http.Client{Transport: &paced{pieces: []string{events(hello)}}}})
		if _, err := model.Generate(ctx, &llm.Request{}, func(llm.Delta) { cancel() }); !errors.Is(err, context.Canceled) || errors.Is(err, llm.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	})
}
