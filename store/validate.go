package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/store/internal/match"
)

// The limits that every store shares.
const (
	maxRowBytes      = 512 << 20
	maxMetadataBytes = 1 << 20
	maxJSONDepth     = 10000 // encoding/json's
	maxLabels        = 16
	maxDimensions    = 16384
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("store: %w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// ValidateOwner reports, as an ErrInvalid, why owner cannot be a [Key]'s Owner.
func ValidateOwner(owner string) error { return checkName("owner", owner) }

// ValidateSince reports, as an ErrInvalid, that since names a position of v's
// incarnation that the log does not have.
func (v Version) ValidateSince(since Version) error {
	if since.Incarnation == v.Incarnation && (since.Rows < 0 || since.Rows > v.Rows) {
		return invalid("cannot read from row %d of a log of %d rows; if the database was restored, restart the program",
			since.Rows, v.Rows)
	}
	return nil
}

// Validate reports, as an ErrInvalid, why no store takes a. A row has at most
// 512 MiB, and the metadata of one append at most 1 MiB.
func (a Append) Validate() error {
	if len(a.Rows) == 0 {
		return invalid("an append has no rows; give at least one")
	}
	for _, row := range a.Rows {
		if len(row) > maxRowBytes {
			return invalid("a row has %d bytes, over the limit of %d; keep large data outside the thread", len(row), maxRowBytes)
		}
	}
	size := 0
	for key, value := range a.Metadata {
		size += len(key) + len(value)
		if size > maxMetadataBytes {
			return invalid("the metadata is too large; use at most %d bytes", maxMetadataBytes)
		}
		if !utf8.ValidString(key) || !utf8.Valid(value) || !json.Valid(value) {
			return invalid("the metadata under %.60q is not JSON in UTF-8", key)
		}
		// It is stored one level deeper, and must still decode.
		if jsonx.Deeper(value, maxJSONDepth-1) {
			return invalid("the metadata under %.60q is nested %d deep; flatten it", key, maxJSONDepth)
		}
	}
	if err := checkCharges(a.Charges); err != nil {
		return err
	}
	return checkStatus(a.Status)
}

func checkCharges(charges []Charge) error {
	for _, c := range charges {
		if err := checkDay(c.Day); err != nil {
			return err
		}
		if math.IsNaN(c.Usage.Cost) || math.IsInf(c.Usage.Cost, 0) {
			return invalid("a charge for model %.60q costs %v; check its price", c.Model, c.Usage.Cost)
		}
	}
	return nil
}

// ValidateUsage reports, as an ErrInvalid, why no store's AddUsage takes its arguments.
func ValidateUsage(owner string, charges []Charge) error {
	return cmp.Or(ValidateOwner(owner), checkCharges(charges))
}

// Validate reports, as an ErrInvalid, why no store takes q.
func (q ThreadQuery) Validate() error {
	return cmp.Or(checkStatus(q.Status), checkPage(q.Limit, q.Offset))
}

// Validate reports, as an ErrInvalid, why no store takes q.
func (q UsageQuery) Validate() error {
	for _, day := range []string{q.From, q.To} {
		if day == "" {
			continue
		}
		if err := checkDay(day); err != nil {
			return err
		}
	}
	return nil
}

// ValidateItemKey reports, as an ErrInvalid, why its arguments cannot name an
// item. A namespace has 1 to 16 labels. A label and a key follow the rules of
// a thread id.
func ValidateItemKey(owner string, namespace []string, key string) error {
	switch {
	case len(namespace) == 0:
		return invalid("the namespace is empty; give at least one label")
	case key == "":
		return invalid("the item's key is empty; give the item a name")
	}
	return cmp.Or(ValidateOwner(owner), checkLabels(namespace), checkName("item's key", key))
}

// Validate reports, as an ErrInvalid, why no store takes the item. Its value
// has at most 1 MiB and 64 levels, and its vector at most 16,384 dimensions.
func (it Item) Validate() error {
	if err := ValidateItemKey("", it.Namespace, it.Key); err != nil {
		return err
	}
	if _, err := match.Object(it.Value); err != nil {
		return invalid("the value of item %q %v", it.Key, err)
	}
	if year := it.Expires.UTC().Year(); year < 1 || year > 9999 {
		return invalid("item %q expires in the year %d; use the zero time for never", it.Key, year)
	}
	return checkVector(it.Vector)
}

// Validate reports, as an ErrInvalid, why no store takes q. Its filter and its
// text have the limits of an item's value.
func (q ItemQuery) Validate() error {
	if len(q.Text) > match.MaxBytes {
		return invalid("the search text has %d bytes; use at most %d", len(q.Text), match.MaxBytes)
	}
	if _, err := match.NewFilter(q.Filter); err != nil {
		return invalid("%v", err)
	}
	return cmp.Or(checkLabels(q.Prefix), checkVector(q.Vector), checkPage(q.Limit, q.Offset))
}

// Validate reports, as an ErrInvalid, why no store takes q.
func (q NamespaceQuery) Validate() error {
	if q.MaxDepth < 0 {
		return invalid("the depth is %d; use 0 for whole namespaces", q.MaxDepth)
	}
	return cmp.Or(checkLabels(q.Prefix), checkLabels(q.Suffix), checkPage(q.Limit, q.Offset))
}

func checkStatus(s Status) error {
	switch s {
	case "", Idle, Busy, Interrupted, Failed:
		return nil
	}
	return invalid("%.60q is not a status; use idle, busy, interrupted or error", s)
}

func checkDay(day string) error {
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return invalid("%.60q is not a day; write it as YYYY-MM-DD", day)
	}
	return nil
}

func checkPage(limit, offset int) error {
	if limit < 0 || offset < 0 {
		return invalid("the limit is %d and the offset %d; neither may be negative", limit, offset)
	}
	return nil
}

func checkLabels(labels []string) error {
	if len(labels) > maxLabels {
		return invalid("the namespace has %d labels; use at most %d", len(labels), maxLabels)
	}
	for _, label := range labels {
		if err := checkName("namespace label", label); err != nil {
			return err
		}
		if label == "" || strings.Contains(label, ".") {
			return invalid("the namespace label %q is empty or holds a dot; give each level as a label of its own", label)
		}
	}
	return nil
}

func checkVector(vector []float32) error {
	if len(vector) > maxDimensions {
		return invalid("the vector has %d dimensions; use at most %d", len(vector), maxDimensions)
	}
	for i, x := range vector {
		if f := float64(x); math.IsNaN(f) || math.IsInf(f, 0) {
			return invalid("element %d of the vector is %v; use finite numbers", i, x)
		}
	}
	return nil
}
