package server

import (
	"net/http"
	"testing"
	"time"

	"github.com/weft/weft/internal/pgtest"
	"github.com/weft/weft/store/postgres"
)

func openPostgres(t *testing.T) *postgres.DB {
	db := must(postgres.Open(t.Context(), pgtest.URL(t), nil))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// The server's SQL is written once. This runs, on the other database, what the
// tests of a cluster do not.
func TestApprovalsWebhooksAndRetentionOnPostgres(t *testing.T) {
	db := openPostgres(t)
	arrived := make(chan struct{}, 2)
	host, webhook := receiver(t, func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} })
	s := newSite(t, allowing(host), func(c *Config) { c.Store = db })
	alice, boss := s.as("alice"), s.as("boss", "manager")
	alice.begin("t", "refund 5", webhook)
	<-arrived
	boss.post("/approvals/"+boss.get("/approvals").at("0.approval_id"), approve).is(200)
	<-arrived
	s.wantRefunded(5)
	alice.post("/threads/t/copy", "").is(200, "refunded 5")
	alice.do("DELETE /threads/t", "").is(204)
	boss.get("/approvals?status=decided").has("*.decided_by", "boss")

	s.stop()
	s.cfg.Retention.Threads = time.Millisecond
	s.start()
	s.eventually("all expired", func() bool {
		return alice.post("/threads/count", "").at("") == "0" && boss.get("/approvals?status=decided").at("#") == "0"
	})
}
