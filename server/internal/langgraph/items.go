package langgraph

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

type itemBody struct {
	Namespace []string        `json:"namespace"`
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value,omitempty"`
	TTL       float64         `json:"ttl,omitempty" jsonschema:"minutes until it expires"`
}

func (q itemRoutes) putItem() (any, error) {
	var b itemBody
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	item := store.Item{Namespace: b.Namespace, Key: b.Key, Value: b.Value}
	if b.TTL < 0 || b.TTL > maxTTLMinutes {
		return nil, refusal.Invalid.Errorf("ttl must be from 0 to %d minutes", maxTTLMinutes)
	} else if b.TTL > 0 {
		item.Expires = time.Now().Add(time.Duration(b.TTL * float64(time.Minute)))
	}
	return httpx.NoBody(http.StatusNoContent), q.Items().PutItem(q.Ctx, q.User.Owner, item)
}

func itemObject(item store.Item) object {
	return object{"namespace": item.Namespace, "key": item.Key, "value": item.Value, "created_at": item.Created.UTC(), "updated_at": item.Updated.UTC()}
}

func (q itemRoutes) getItem() (any, error) {
	query := q.R.URL.Query()
	item, err := q.Items().Item(q.Ctx, q.User.Owner, strings.Split(query.Get("namespace"), "."), query.Get("key"))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return itemObject(item), err
}

func (q itemRoutes) deleteItem() (any, error) {
	var b itemBody
	if err := q.Decode(&b); err != nil {
		return nil, err
	}
	return httpx.NoBody(http.StatusNoContent), q.Items().DeleteItem(q.Ctx, q.User.Owner, b.Namespace, b.Key)
}

type itemSearch struct {
	httpx.Paging
	Prefix []string       `json:"namespace_prefix,omitempty"`
	Filter map[string]any `json:"filter,omitempty"`
	Query  string         `json:"query,omitempty"`
}

func (q itemRoutes) searchItems() (any, error) {
	var b itemSearch
	if err := cmp.Or(q.Decode(&b), b.Check()); err != nil {
		return nil, err
	}
	found, err := q.Items().SearchItems(q.Ctx, q.User.Owner, store.ItemQuery{Prefix: b.Prefix, Filter: b.Filter, Text: b.Query, Limit: b.Limit, Offset: b.Offset})
	items := make([]object, len(found))
	for i, item := range found {
		items[i] = itemObject(item)
		if b.Query != "" {
			items[i]["score"] = item.Score
		}
	}
	return object{"items": items}, err
}

type namespaceSearch struct {
	httpx.Paging
	Prefix   []string `json:"prefix,omitempty"`
	Suffix   []string `json:"suffix,omitempty"`
	MaxDepth int      `json:"max_depth,omitempty"`
}

func (q itemRoutes) listNamespaces() (any, error) {
	b := namespaceSearch{Paging: httpx.Paging{Limit: 100}}
	if err := cmp.Or(q.Decode(&b), b.Check()); err != nil {
		return nil, err
	}
	found, err := q.Items().Namespaces(q.Ctx, q.User.Owner, store.NamespaceQuery{Prefix: b.Prefix, Suffix: b.Suffix, MaxDepth: b.MaxDepth, Limit: b.Limit, Offset: b.Offset})
	return object{"namespaces": append([][]string{}, found...)}, err
}
