package langgraph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/server/internal/httpx"
)

// listing is the paging, order and choice of keys of a search.
type listing struct {
	httpx.Paging
	SortBy    string   `json:"sort_by,omitempty"`
	SortOrder string   `json:"sort_order,omitempty"`
	Select    []string `json:"select,omitempty"`
}

// check fills in the defaults. The first of sorts is the default order.
func (l *listing) check(sorts ...string) (err error) {
	l.SortBy, err = httpx.OneOf("sort_by", l.SortBy, sorts...)
	if err != nil {
		return err
	}
	l.SortOrder, err = httpx.OneOf("sort_order", strings.ToLower(l.SortOrder), "desc", "asc")
	if err != nil {
		return err
	}
	return l.Check()
}

func (l *listing) wants(key string) bool { return len(l.Select) == 0 || slices.Contains(l.Select, key) }

// page sorts all that a search found, and returns the listing's page of it.
func (q *request) page(l listing, found []object) []object {
	slices.SortStableFunc(found, func(a, b object) int {
		if x, ok := a[l.SortBy].(time.Time); ok {
			y, _ := b[l.SortBy].(time.Time)
			return x.Compare(y)
		}
		return cmp.Compare(fmt.Sprint(a[l.SortBy]), fmt.Sprint(b[l.SortBy]))
	})
	if l.SortOrder == "desc" {
		slices.Reverse(found)
	}
	q.W.Header().Set("X-Pagination-Total", strconv.Itoa(len(found)))
	return l.pick(httpx.Cut(q.Request, l.Paging, found))
}

// pick drops the keys that the listing does not select.
func (l *listing) pick(list []object) []object {
	for _, item := range list {
		l.trim(item)
	}
	return list
}

// trim is pick for one item.
func (l *listing) trim(item object) {
	maps.DeleteFunc(item, func(key string, _ any) bool { return !l.wants(key) })
}
