package cli_test

import (
	"strings"
	"testing"
)

func TestTheWebhookSecretIsKept(t *testing.T) {
	m := newMachine(t, parrot())
	first := m.weft("serve", "--addr", "127.0.0.1:0", "--show-webhook-secret").exits(0).stdout
	if !strings.HasPrefix(first, "whsec_") {
		t.Fatalf("the secret is %q", first)
	}
	m.weft("serve", "--addr", "127.0.0.1:0", "--show-webhook-secret").exits(0).prints(first)
}
