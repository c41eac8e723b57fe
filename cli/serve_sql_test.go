package cli_test

import (
	"database/sql"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestWithAuthADatabaseIsScopedOrMarkedShared(t *testing.T) {
	for name, c := range map[string]struct{ secret, settings string }{
		"neither": {servingSecret, ""},
		"scoped":  {servingSecret, ", owner_column: owner"},
		"shared":  {servingSecret, ", shared: true"},
		"no auth": {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, parrot())
			m.env["WEFT_JWT_SECRET"] = c.secret
			shop := expect.Must(sql.Open("sqlite", m.write("shop.db", "")))
			expect.Must(shop.Exec(`CREATE TABLE orders (owner text)`))
			expect.Must(0, shop.Close())
			m.write("weft.yaml", "tools:\n  sql_query: {dsn: shop.db"+c.settings+"}\nagents:\n"+
				"  assistant: {extra_tools: [clerk]}\n  clerk: {description: Reads., hidden: true, tools: [sql_query]}\n")
			if name == "neither" {
				m.process("serve", "--addr", "127.0.0.1:0").exits(1, "weft.yaml:2", "owner_column", "owner_setting", "shared: true")
				return
			}
			m.serving().expect(t, "alice", "POST /chat", chatJSON("s", "hi"), 200, "You said hi")
		})
	}
}
