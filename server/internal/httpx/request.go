package httpx

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/server/internal/refusal"
)

const (
	// maxNesting is the deepest that a request's JSON may be.
	maxNesting = 64
	// MaxPage is the most items that one request may list.
	MaxPage = 1000
	// maxFilter is the largest body of a search. Decoded, JSON can take 30 times its size.
	maxFilter = 256 << 10
	// smallBody is the largest body that is read without a slot.
	smallBody = 64 << 10
	// ioTimeout bounds reading a body, and each write of an answer.
	ioTimeout = 60 * time.Second
)

// Request is one request, with the way to answer it.
type Request struct {
	W   http.ResponseWriter
	R   *http.Request
	Ctx context.Context
	// User is verified, unless the route is public.
	User   auth.Identity
	Logger *slog.Logger
	// MaxBody is the largest body in bytes, or 0 for no limit.
	MaxBody int64
	// Body is the request's JSON, once it has been decoded.
	Body []byte
	// Gate has the slots of all users.
	Gate *Slots
	// AdmitBytes holds the body of a route that Stores to the owner's quota.
	AdmitBytes func(ctx context.Context, owner string, size int64) error
	// Explain, if set, gives an error the shape of another protocol.
	Explain func(*refusal.Error) (status int, body Object)

	traits  Traits
	endSlot func()
}

// Path returns a parameter of the path.
func (r *Request) Path(name string) string { return r.R.PathValue(name) }

// Query returns a parameter of the query.
func (r *Request) Query(name string) string { return r.R.URL.Query().Get(name) }

// Decode reads the body, which may be empty, into v. Unknown keys are ignored,
// as the clients send many.
func (r *Request) Decode(v any) error {
	if r.traits.staysOpen() {
		defer r.EndSlot()
	}
	err := r.readBody()
	if err == nil && r.traits&Stores != 0 {
		err = r.AdmitBytes(r.Ctx, r.User.Owner, int64(len(r.Body)))
	}
	if err != nil {
		return err
	}
	r.Body = bytes.TrimPrefix(r.Body, []byte("\ufeff"))
	if jsonx.First(r.Body) == 0 && len(bytes.TrimSpace(r.Body)) == 0 {
		r.Body = []byte("{}")
	}
	switch {
	case !utf8.Valid(r.Body):
		return refusal.Invalid.Errorf("the body is not UTF-8; send JSON in that encoding")
	case jsonx.Deeper(r.Body, maxNesting):
		return errTooDeep
	}
	return DecodeJSON("the body", r.Body, v)
}

// readBody sets Body. A large one waits for the user's slot.
func (r *Request) readBody() error {
	body := r.R.Body
	if r.MaxBody > 0 {
		if r.R.ContentLength > r.MaxBody {
			return r.unreadable(&http.MaxBytesError{})
		}
		body = http.MaxBytesReader(r.W, body, r.MaxBody)
	}
	var read bytes.Buffer
	if err := r.receive(&read, io.LimitReader(body, smallBody+1)); err != nil {
		return err
	}
	var err error
	switch {
	case read.Len() <= smallBody:
	case r.traits&Searches != 0:
		err = r.receive(&read, io.LimitReader(body, int64(maxFilter+1-read.Len())))
		if err == nil && read.Len() > maxFilter {
			_ = r.receive(io.Discard, body) // A client that is still sending would miss the answer.
			err = refusal.TooLarge.Errorf("the search has more than %d bytes, which is the limit; use a smaller filter", maxFilter)
		}
	default:
		err = r.TakeSlot()
		if err == nil {
			err = r.receive(&read, body)
		}
	}
	r.Body = read.Bytes()
	return err
}

func (r *Request) receive(into io.Writer, body io.Reader) error {
	control := http.NewResponseController(r.W)
	_ = control.SetReadDeadline(time.Now().Add(ioTimeout)) // not every writer has deadlines
	_, err := io.Copy(into, body)
	_ = control.SetReadDeadline(time.Time{})
	if err != nil {
		return r.unreadable(err)
	}
	return nil
}

func (r *Request) unreadable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal.TooLarge.Codef("body_size", "the body has more than %d bytes, which is the limit", r.MaxBody)
	}
	return refusal.Unreadable.Errorf("the body could not be read: %v", err)
}

// DecodeJSON decodes a part of a request. what names it in the error.
func DecodeJSON(what string, data []byte, v any) error {
	err := jsonx.Unmarshal(data, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refusal.Invalid.Errorf("%s must be %s, not a JSON %s", cmp.Or(wrong.Field, what), jsonType(wrong.Type), wrong.Value)
	} else if err != nil {
		return refusal.Invalid.Errorf("%s is not valid: %v", what, err)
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

// Absent reports whether a key of a body was left out, or null.
func Absent(raw json.RawMessage) bool { return raw == nil || jsonx.First(raw) == 'n' }

// Flag returns a boolean of the query, in any of the clients' spellings.
func (r *Request) Flag(name string) bool {
	on, _ := strconv.ParseBool(r.R.URL.Query().Get(name)) // what is not true is false
	return on
}

// OneOf returns value, or the first of choices if it is empty.
func OneOf[T ~string](what string, value T, choices ...T) (T, error) {
	value = cmp.Or(value, choices[0])
	if !slices.Contains(choices, value) {
		return "", refusal.Invalid.Errorf("%s is %.40q, and must be one of %v", what, value, choices)
	}
	return value, nil
}

// Names is a list of strings that may also be written as one string.
type Names []string

// UnmarshalJSON takes both forms.
func (n *Names) UnmarshalJSON(data []byte) error {
	if jsonx.First(data) == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// Paging selects a page of a listing.
type Paging struct {
	Limit  int `json:"limit,omitempty"`
	Offset int `json:"offset,omitempty"`
}

// Check fills in the default, and refuses a page out of bounds.
func (p *Paging) Check() error {
	p.Limit = cmp.Or(p.Limit, 10)
	if p.Limit < 0 || p.Limit > MaxPage || p.Offset < 0 || p.Offset > 1<<30 {
		return refusal.Invalid.Errorf("limit must be from 1 to %d, and offset not negative", MaxPage)
	}
	return nil
}

// QueryPaging returns the page that the query selects.
func (r *Request) QueryPaging() (p Paging, err error) {
	for name, into := range map[string]*int{"limit": &p.Limit, "offset": &p.Offset} {
		*into, err = strconv.Atoi(cmp.Or(r.R.URL.Query().Get(name), "0"))
		if err != nil {
			return p, refusal.Invalid.Errorf("%s must be a whole number", name)
		}
	}
	return p, p.Check()
}

// Cut returns a page of a list, and says in a header where the next one starts.
func Cut[T any](r *Request, p Paging, list []T) []T {
	if next := p.Offset + p.Limit; next < len(list) {
		r.W.Header().Set("X-Pagination-Next", strconv.Itoa(next))
	}
	list = list[min(p.Offset, len(list)):]
	return append([]T{}, list[:min(p.Limit, len(list))]...)
}

// DecodeStrictly is Decode for a struct, and refuses a key that it lacks.
func (r *Request) DecodeStrictly(v any) error {
	var given map[string]json.RawMessage
	if err := cmp.Or(r.Decode(v), json.Unmarshal(r.Body, &given)); err != nil {
		return err
	}
	var known []string
	for f := range reflect.TypeOf(v).Elem().Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		known = append(known, name)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key) }) {
			return refusal.Invalid.Errorf("the key %.80q is unknown; the keys are %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}
