package server

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weft/weft/internal/excerpt"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/lru"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/server/internal/markdown"
	"github.com/weft/weft/server/internal/transcript"
	"github.com/weft/weft/store"
)

const (
	// titleKey is where a thread's metadata has its title.
	titleKey   = "title"
	titleBytes = 200
	// A cached log counts as leastLogBytes at least: a short one takes more than its size.
	leastLogBytes = 256 << 10
)

// chatCache keeps the logs of open chats, so that a page reads only what is new,
// and the titles that had to be read from a log.
type chatCache struct {
	mu     sync.Mutex
	logs   *lru.Cache[store.Key, *journal.Journal]
	titles *lru.Cache[titleOwner, string]
}

// titleOwner tells a thread from an earlier one with its key.
type titleOwner struct {
	key     store.Key
	created int64
}

func newChatCache() *chatCache {
	return &chatCache{logs: lru.New[store.Key, *journal.Journal](64 << 20), titles: lru.New[titleOwner, string](50_000)}
}

// readPage returns turns of a thread, whose replies have not been rendered.
func (q *request) readPage(key store.Key, cursor string, limit int) (transcript.Page, error) {
	cache := q.chats
	cache.mu.Lock()
	j, _ := cache.logs.Take(key)
	cache.mu.Unlock()
	j, err := journal.Load(q.ctx, q.cfg.Store, key, j)
	if err != nil {
		return transcript.Page{}, err
	}
	page, found := transcript.Read(j, cursor, limit)
	if !found {
		err = runs.NotFound("checkpoint")
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.logs.Put(key, j, max(j.Size(), leastLogBytes))
	return page, err
}

// threadLine is a thread without its state.
type threadLine struct {
	ID      string       `json:"id"`
	Title   string       `json:"title"`
	Agent   string       `json:"agent"`
	Graph   string       `json:"graph"`
	Status  store.Status `json:"status"`
	Updated time.Time    `json:"updated_at"`
}

func (q *request) lineOf(t *runs.Thread) threadLine {
	return threadLine{t.Key.ID, q.titleOf(t), assistantOf(t), placeOf(t).GraphID, t.Status, t.Updated}
}

// titleOf returns a thread's own title, or else its first message. A thread that
// cannot be read has none, and says why when it is opened.
func (q *request) titleOf(t *runs.Thread) string {
	if title, _ := t.Metadata[titleKey].(string); title != "" {
		return title
	}
	cache, owner := q.chats, titleOwner{t.Key, t.Created.UnixNano()}
	cache.mu.Lock()
	title, known := cache.titles.Get(owner)
	cache.mu.Unlock()
	if known {
		return title
	}
	if j, err := journal.Load(q.ctx, q.cfg.Store, t.Key, nil); err == nil {
		title = excerpt.Line(transcript.Title(j), titleBytes)
	}
	if title != "" {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.titles.Put(owner, title, 1)
	}
	return title
}

func (q *request) listChats() (any, error) {
	page, err := q.queryPaging()
	if err != nil {
		return nil, err
	}
	words, most := strings.Fields(strings.ToLower(q.r.URL.Query().Get("search"))), page.Offset+page.Limit+1
	query := runs.ThreadQuery{SortBy: "updated"}
	if len(words) == 0 {
		query.Limit = most
	}
	candidates, err := q.runs.Threads(q.ctx, q.user.Owner, query)
	var found []*runs.Thread
	for _, t := range candidates {
		if len(found) < most && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(q.titleOf(t)), word) }) {
			found = append(found, t)
		}
	}
	lines := []threadLine{}
	for _, t := range cut(q, page, found) {
		lines = append(lines, q.lineOf(t))
	}
	return lines, err
}

type titleBody struct {
	Title string `json:"title,omitempty" jsonschema:"by default the first message"`
}

func (q *request) renameChat() (any, error) {
	var b titleBody
	if err := q.decode(&b); err != nil {
		return nil, err
	}
	seed := runs.ThreadSeed{Metadata: map[string]any{titleKey: excerpt.Line(b.Title, titleBytes)}}
	t, err := q.runs.PatchThread(q.ctx, q.key(q.r.PathValue("thread_id")), seed)
	if err != nil {
		return nil, err
	}
	return q.lineOf(t), nil
}

func (q *request) getTurns() (any, error) {
	paging, err1 := q.queryPaging()
	t, err := q.thread()
	if err = cmp.Or(err, err1); err != nil {
		return nil, err
	}
	page, err := q.readPage(t.Key, q.r.URL.Query().Get("at"), paging.Limit)
	for _, turn := range page.Turns {
		for _, item := range turn.Items {
			render(item)
		}
	}
	return struct {
		transcript.Page
		Thread threadLine `json:"thread"`
	}{page, q.lineOf(t)}, err
}

func render(item *transcript.Item) {
	if item.Kind == transcript.Reply {
		item.Blocks = markdown.Parse(item.Text)
	}
}
