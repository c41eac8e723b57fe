package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/internal/wire"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/store"
)

const (
	// maxNesting is the deepest that a request's JSON may be.
	maxNesting = 64
	// maxPage is the most items that one request may list.
	maxPage = 1000
	// ioTimeout bounds reading a body, and each write of an answer.
	ioTimeout = 60 * time.Second
)

// request is one request of a verified user.
type request struct {
	*Server
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context
	user auth.Identity
	// body is the request's JSON, once it has been read.
	body []byte
}

// A handler returns what to send as JSON, or one of these.
type (
	// noBody is an answer of only this status.
	noBody int
	// written means that the handler has answered by itself.
	written struct{}
)

func invalid(format string, args ...any) error {
	return runs.Refuse(http.StatusUnprocessableEntity, format, args...)
}

// need refuses what only a developer may do.
func (q *request) need(what string) error {
	if q.user.Has(auth.Developer) {
		return nil
	}
	return runs.Refuse(http.StatusForbidden, "%s needs the role developer", what)
}

func (q *request) key(threadID string) store.Key { return store.Key{Owner: q.user.Owner, ID: threadID} }

// thread returns the user's thread that the path names.
func (q *request) thread() (*runs.Thread, error) {
	return q.runs.Thread(q.ctx, q.key(q.r.PathValue("thread_id")))
}

// printable reports whether an id could be one that the database holds.
func printable(id string) bool {
	return utf8.ValidString(id) && !strings.ContainsFunc(id, unicode.IsControl)
}

// decode reads the body, which may be empty, into v. Unknown keys are ignored,
// as the clients send many.
func (q *request) decode(v any) error {
	body := q.r.Body
	most := q.cfg.Limits.BodyBytes
	if most > 0 {
		body = http.MaxBytesReader(q.w, body, most)
	}
	var err error = &http.MaxBytesError{}
	if most == 0 || q.r.ContentLength <= most {
		control := http.NewResponseController(q.w)
		_ = control.SetReadDeadline(time.Now().Add(ioTimeout)) // not every writer has deadlines
		q.body, err = io.ReadAll(body)
		_ = control.SetReadDeadline(time.Time{})
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return runs.Refuse(http.StatusRequestEntityTooLarge, "the body has more than %d bytes, which is the limit", most)
	} else if err != nil {
		return runs.Refuse(http.StatusBadRequest, "the body could not be read: %v", err)
	}
	if q.body = bytes.TrimPrefix(q.body, []byte("\ufeff")); jsonx.First(q.body) == 0 && len(bytes.TrimSpace(q.body)) == 0 {
		q.body = []byte("{}")
	}
	switch {
	case !utf8.Valid(q.body):
		return invalid("the body is not UTF-8; send JSON in that encoding")
	case jsonx.Deeper(q.body, maxNesting):
		return invalid("the body is nested more than %d levels deep, which is the limit", maxNesting)
	}
	return decodeJSON("the body", q.body, v)
}

func decodeJSON(what string, data []byte, v any) error {
	err := jsonx.Unmarshal(data, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%s must be %s, not a JSON %s", cmp.Or(wrong.Field, what), jsonType(wrong.Type), wrong.Value)
	} else if err != nil {
		return invalid("%s is not valid: %v", what, err)
	}
	return nil
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float64:
		return "a number"
	}
	return "a whole number"
}

// absent reports whether a key of a body was left out, or null.
func absent(raw json.RawMessage) bool { return raw == nil || jsonx.First(raw) == 'n' }

// flag returns a boolean of the query, in any of the clients' spellings.
func (q *request) flag(name string) bool {
	on, _ := strconv.ParseBool(q.r.URL.Query().Get(name)) // what is not true is false
	return on
}

// oneOf returns value, or the first of choices if it is empty.
func oneOf[T ~string](what string, value T, choices ...T) (T, error) {
	if value = cmp.Or(value, choices[0]); !slices.Contains(choices, value) {
		return "", invalid("%s is %.40q, and must be one of %v", what, value, choices)
	}
	return value, nil
}

// names is a list of strings that may also be written as one string.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	if jsonx.First(data) == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// paging selects a page of a listing.
type paging struct {
	Limit  int `json:"limit,omitempty"`
	Offset int `json:"offset,omitempty"`
}

func (p *paging) check() error {
	if p.Limit = cmp.Or(p.Limit, 10); p.Limit < 0 || p.Limit > maxPage || p.Offset < 0 || p.Offset > 1<<30 {
		return invalid("limit must be from 1 to %d, and offset not negative", maxPage)
	}
	return nil
}

// queryPaging returns the page that the query selects.
func (q *request) queryPaging() (p paging, err error) {
	for name, into := range map[string]*int{"limit": &p.Limit, "offset": &p.Offset} {
		if *into, err = strconv.Atoi(cmp.Or(q.r.URL.Query().Get(name), "0")); err != nil {
			return p, invalid("%s must be a whole number", name)
		}
	}
	return p, p.check()
}

// listing is the paging, order and choice of keys of a search.
type listing struct {
	paging
	SortBy    string   `json:"sort_by,omitempty"`
	SortOrder string   `json:"sort_order,omitempty"`
	Select    []string `json:"select,omitempty"`
}

// check fills in the defaults. The first of sorts is the default order.
func (l *listing) check(sorts ...string) (err error) {
	if l.SortBy, err = oneOf("sort_by", l.SortBy, sorts...); err != nil {
		return err
	}
	if l.SortOrder, err = oneOf("sort_order", strings.ToLower(l.SortOrder), "desc", "asc"); err != nil {
		return err
	}
	return l.paging.check()
}

func (l *listing) wants(key string) bool { return len(l.Select) == 0 || slices.Contains(l.Select, key) }

// page sorts all that a search found, and returns the listing's page of it.
func (q *request) page(l listing, found []wire.Object) []wire.Object {
	slices.SortStableFunc(found, func(a, b wire.Object) int {
		if x, ok := a[l.SortBy].(time.Time); ok {
			y, _ := b[l.SortBy].(time.Time)
			return x.Compare(y)
		}
		return cmp.Compare(fmt.Sprint(a[l.SortBy]), fmt.Sprint(b[l.SortBy]))
	})
	if l.SortOrder == "desc" {
		slices.Reverse(found)
	}
	q.w.Header().Set("X-Pagination-Total", strconv.Itoa(len(found)))
	return l.pick(cut(q, l.paging, found))
}

// cut returns a page of a list, and says in a header where the next one starts.
func cut[T any](q *request, p paging, list []T) []T {
	if next := p.Offset + p.Limit; next < len(list) {
		q.w.Header().Set("X-Pagination-Next", strconv.Itoa(next))
	}
	list = list[min(p.Offset, len(list)):]
	return append([]T{}, list[:min(p.Limit, len(list))]...)
}

// pick drops the keys that the listing does not select.
func (l *listing) pick(list []wire.Object) []wire.Object {
	for _, item := range list {
		for key := range item {
			if !l.wants(key) {
				delete(item, key)
			}
		}
	}
	return list
}

func writeJSON(w http.ResponseWriter, status int, v any) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(ioTimeout)) // not every writer has deadlines
	w.WriteHeader(status)
	_, _ = w.Write(data) // a client that has gone needs no answer
	return nil
}

// refusalOf returns how an error is reported.
func refusalOf(err error) *runs.Refusal {
	if refusal, ok := errors.AsType[*runs.Refusal](err); ok {
		return refusal
	}
	if errors.Is(err, database.ErrUnavailable) { // its text has the database's address
		return &runs.Refusal{Status: http.StatusServiceUnavailable, Text: "the database does not answer; try again"}
	}
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	refusal := &runs.Refusal{Text: strings.TrimPrefix(err.Error(), "weft: ")}
	switch {
	case is(store.ErrStale, weft.ErrVersion):
		refusal.Status = http.StatusConflict
	case is(store.ErrInvalid, weft.ErrBadWrite, weft.ErrBadRoute, weft.ErrUnknownNode, weft.ErrUnknownKey, weft.ErrAmbiguous, weft.ErrConflict):
		refusal.Status = http.StatusUnprocessableEntity
	case is(store.ErrNotFound):
		refusal.Status = http.StatusNotFound
	default:
		refusal.Status = http.StatusInternalServerError
	}
	return refusal
}

// fail answers with an error, in the shape that both SDKs read.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	refusal := refusalOf(err)
	switch refusal.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(1+int(refusal.RetryAfter.Seconds())))
	case http.StatusInternalServerError:
		if r.Context().Err() == nil {
			s.cfg.Logger.Error("a request failed", "route", r.Pattern, "error", err)
		}
	}
	_ = writeJSON(w, refusal.Status, wire.Object{"detail": refusal.Text}) // a string can be encoded
}
