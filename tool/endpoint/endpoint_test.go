package endpoint_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/endpoint"
)

const token = "sk-very-secret"

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, strings.TrimSpace(fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Content-Type"), expect.Must(io.ReadAll(r.Body)))))
}

func build(cfg endpoint.Config) *tool.Tool {
	cfg.Name, cfg.Description = "shop", "Ask the shop."
	return expect.Must(endpoint.New(cfg))
}

// call returns a result's content, or the error after "error: ".
func call(t *testing.T, shop *tool.Tool, args string) string {
	res, err := shop.Run(t.Context(), []byte(args))
	if err != nil {
		return "error: " + err.Error()
	}
	if res.IsError != (strings.HasPrefix(res.Content, "HTTP 4") || strings.HasPrefix(res.Content, "HTTP 5")) {
		t.Errorf("IsError is %v for %q", res.IsError, res.Content)
	}
	return res.Content
}

func TestArgumentsBecomeTheRequest(t *testing.T) {
	base := serve(t, echo)
	schema := []byte(`{"type":"object","properties":{"id":{},"q":{},"tags":{}},"required":["id"]}`)
	for _, c := range []struct{ method, url, args, want string }{
		{"", "/o/{id}", `{"id":9007199254740993,"q":"a&b=c 茶","tags":["x",true]}`, "GET /o/9007199254740993?q=a%26b%3Dc%20%E8%8C%B6&tags=x&tags=true"},
		{"delete", "/茶/{id}?v=茶 1", `{"id":"a/b?c#{q}","q":null}`, "DELETE /%E8%8C%B6/a%2Fb%3Fc%23%7Bq%7D?v=%E8%8C%B6%201"},
		{"GET", "?id={id}#top", `{"id":"..&admin=1"}`, "GET /?id=..%26admin%3D1"},
		{"POST", "/o/{id}", `{"id":"1","q":{"a": "<茶>"}}`, `POST /o/1 application/json {"q":{"a":"<茶>"}}`},
		{"PUT", "/o/{id}", `{"id":"1"}`, `PUT /o/1 application/json {}`},
		{"", "/o/{id}", `{"id":".."}`, "cannot be empty"},
		{"", "/o/{id}", `{"id":"a/../../admin"}`, "cannot be empty"},
		{"", "/o/{id}", `{"id":""}`, "cannot be empty"},
		{"", "/o/{id}", `null`, "must be a string"},
		{"", "/o/{id}", `{"id":[1]}`, "must be a string"},
		{"", "/o/{id}", `[]`, "must be a JSON object"},
		{"POST", "/o/{id}", `{"id":1,"admin":true}`, `no argument "admin"`},
		{"", "/o/{id}?q=fixed", `{"id":1,"q":"mine"}`, `no argument "q"`},
	} {
		shop := build(endpoint.Config{Method: c.method, URL: base + c.url, Schema: schema})
		got := call(t, shop, c.args)
		if got != c.want && (!strings.HasPrefix(got, "error: endpoint: shop: ") || !strings.Contains(got, c.want)) {
			t.Errorf("%s with %s gave %q, want %q", c.url, c.args, got, c.want)
		}
		if shop.AtMostOnce != (c.method == "POST") {
			t.Errorf("AtMostOnce is %v for %s", shop.AtMostOnce, c.method)
		}
	}
}

func TestResponses(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the server") })
	reply := func(status int, contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	redirect := func(status int, to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/new" {
				fmt.Fprint(w, r.Method, " ", r.Header.Get("Authorization"))
				return
			}
			http.Redirect(w, r, to, status)
		}
	}
	for _, c := range []struct {
		handler http.HandlerFunc
		want    string
	}{
		{reply(200, "application/json", "\uFEFF{\r\n \"a\": 1.0\r\n}"), `{"a":1.0}`},
		{reply(200, "text/plain; charset=gbk", "\xb1\xb1\xbe\xa9"), "北京"},
		{reply(200, "text/plain; charset=iso-8859-1", "北京"), "北京"},
		{reply(200, "image/png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"), "[16 bytes of image/png, not shown]"},
		{reply(200, "text/plain", strings.Repeat("茶", 1<<20)), "茶茶\n[the response was cut at 4000 bytes]"},
		{reply(204, "", ""), "HTTP 204 No Content"},
		{reply(401, "text/plain", "bad key "+token), "HTTP 401 Unauthorized\nbad key [redacted]"},
		{reply(500, "text/html", strings.Repeat("茶", 1000)), "茶…"},
		{redirect(307, "/new"), "POST [redacted]"},
		{redirect(302, "/new"), "configure the final URL"},
		{redirect(307, "/loop"), "configure the final URL"},
		{redirect(307, elsewhere), "configure the final URL"},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "running and reachable"},
	} {
		got := call(t, build(endpoint.Config{
			Method: "POST", URL: serve(t, c.handler) + "?k=" + token, MaxResponse: 4000,
			Headers: map[string]string{"authorization": "Bearer " + token + "\r\n"},
		}), "{}")
		if !strings.HasSuffix(got, c.want) || strings.Contains(got, token) || !utf8.ValidString(got) || len(got) > 4100 {
			t.Errorf("got %.200q, want it to end in %q", got, c.want)
		}
	}
}

func TestBadConfigNamesTheFixAndNoSecret(t *testing.T) {
	base := serve(t, echo)
	for want, change := range map[string]func(*endpoint.Config){
		"1 to 64 ASCII":       func(c *endpoint.Config) { c.Name = "查订单" },
		"no description":      func(c *endpoint.Config) { c.Description = "" },
		"use GET, POST":       func(c *endpoint.Config) { c.Method = "FETCH" },
		"negative":            func(c *endpoint.Config) { c.MaxResponse = -1 },
		"URL is not valid":    func(c *endpoint.Config) { c.URL = base + "/%zz?key=" + token },
		"https://host/path":   func(c *endpoint.Config) { c.URL = "/orders" },
		"misplaced brace":     func(c *endpoint.Config) { c.URL = base + "{port}/" },
		"only in the path":    func(c *endpoint.Config) { c.URL = base + "/{id" },
		"a parameter's value": func(c *endpoint.Config) { c.URL = base + "?{name}=1" },
		"line break":          func(c *endpoint.Config) { c.Headers = map[string]string{"Key": token + "\nX: y"} },
		"name is not valid":   func(c *endpoint.Config) { c.Headers = map[string]string{"Key: " + token: ""} },
		"digits and hyphens":  func(c *endpoint.Config) { c.OwnerHeader = "X User" },
		"not valid JSON":      func(c *endpoint.Config) { c.Schema = []byte("{") },
		`"type": "object"`:    func(c *endpoint.Config) { c.Schema = []byte(`{"type":"string"}`) },
		"the URL has {id}":    func(c *endpoint.Config) { c.Schema = []byte(`{"type":"object"}`) },
	} {
		cfg := endpoint.Config{Name: "shop", Description: "Ask the shop.", URL: base + "/{id}"}
		change(&cfg)
		if _, err := endpoint.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("err = %v, want %q", err, want)
		}
	}
}

// recorder is a transport that sends nothing.
type recorder struct{ got *url.URL }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.got = req.URL
	return httptest.NewRecorder().Result(), nil
}

func FuzzArgumentStaysInItsPlace(f *testing.F) {
	f.Add("/o/{id}/x?q={id}", "a/b?c=d&e#f")
	f.Add("/茶 [1]/{id}", "%2e%2e/")
	f.Fuzz(func(t *testing.T, template, value string) {
		sent := new(recorder)
		shop, err := endpoint.New(endpoint.Config{Name: "a", Description: "a", URL: "http://127.0.0.1/" + template, HTTPClient: &http.Client{Transport: sent}})
		if err != nil {
			return
		}
		var shapes []string
		for _, id := range []string{"plain", value} {
			if _, err := shop.Run(t.Context(), expect.Must(json.Marshal(map[string]string{"id": id}))); err != nil {
				return
			}
			u := sent.got
			shapes = append(shapes, fmt.Sprint(u.Host, strings.Count(u.EscapedPath(), "/"), strings.Count(u.RawQuery, "&"), u.Fragment))
		}
		if shapes[0] != shapes[1] {
			t.Errorf("%q changed the shape of %q: %v", value, template, shapes)
		}
	})
}
