package server

import (
	"testing"

	"github.com/weft/weft/internal/database"
)

func TestADamagedThreadFailsByNameAndCanBeDeleted(t *testing.T) {
	s := newSite(t)
	s.as("alice").chat("sound", "one").is(200)
	s.as("alice").chat("hurt", "one").is(200)
	s.stop()
	db, _ := database.Of(s.cfg.Store)
	must(0, db.Write(t.Context(), func(tx database.Tx) error {
		_, err := tx.Exec(`UPDATE log SET checksum = checksum + 1 WHERE position = (SELECT max(position) FROM log)`)
		return err
	}))
	s.start()

	alice := s.as("alice")
	alice.chat("hurt", "two").is(500, "hurt", "damaged")
	alice.get("/threads/hurt/state").is(500, "hurt", "damaged")
	alice.chat("sound", "two").has("answer", "re: two")
	alice.post("/threads/search", "{}").is(200).has("#", "2")
	alice.get("/ui/threads").is(200).has("#", "2")
	alice.do("DELETE /threads/hurt", "").is(204)
	alice.chat("hurt", "anew").has("answer", "re: anew")
}
