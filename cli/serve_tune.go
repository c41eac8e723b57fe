package cli

import (
	"cmp"
	"net/http"
)

// tuneDefaultTransport suits it to many calls of one model at once. By default it
// keeps two connections to a host, and gives each 8 KiB that a token never fills.
func tuneDefaultTransport() {
	if t, ok := http.DefaultTransport.(*http.Transport); ok {
		t.MaxIdleConnsPerHost = cmp.Or(t.MaxIdleConnsPerHost, t.MaxIdleConns)
		t.ReadBufferSize, t.WriteBufferSize = cmp.Or(t.ReadBufferSize, 1<<10), cmp.Or(t.WriteBufferSize, 1<<10)
	}
}
