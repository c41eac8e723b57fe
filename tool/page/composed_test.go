package page_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool/page"
)

func TestAComposedAddressStaysOnTheListedHosts(t *testing.T) {
	other := httptest.NewServer(content("text/plain", "other"))
	defer other.Close()
	mux := http.NewServeMux()
	mux.Handle("/", content("text/plain", "listed"))
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	listed := httptest.NewServer(mux)
	defer listed.Close()
	hosts := []string{listed.Listener.Addr().String(), other.Listener.Addr().String()}

	for _, c := range []struct {
		composed      []string
		address, want string
	}{
		{nil, listed.URL + "/a", "composed_hosts"},
		{hosts[:1], listed.URL + "/a", "\n\nlisted"},
		{hosts[:1], other.URL, "composed_hosts"},
		{hosts[:1], listed.URL + "/away", "composed_hosts"},
		{hosts, listed.URL + "/away", "\n\nother"},
		{[]string{"*"}, other.URL, "\n\nother"},
	} {
		reader := expect.Must(page.New(&page.Options{Allow: hosts, ComposedHosts: c.composed}))
		ctx := page.WithConversation(t.Context(), []llm.Message{llm.User("hello")})
		if got := expect.Must(reader.Call(ctx, `{"url":"`+c.address+`"}`)); !strings.Contains(got.Content, c.want) {
			t.Errorf("%+v: %s", c, got.Content)
		}
	}
}
