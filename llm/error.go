package llm

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// The kinds of failure that a provider reports. Tell them apart with
// [errors.Is].
var (
	// ErrAuth means that the key is missing, wrong or lacks permission.
	ErrAuth = errors.New("the API key was refused")
	// ErrQuota means that the account is out of credit. It is never retried.
	ErrQuota = errors.New("the account is out of credit or quota")
	// ErrRateLimit means that calls came too fast. It is retried.
	ErrRateLimit = errors.New("rate limited")
	// ErrContextOverflow means that the request is too long for the model.
	ErrContextOverflow = errors.New("the conversation is too long for the model")
	// ErrRefusal means that the model or a content filter declined to answer.
	ErrRefusal = errors.New("the model refused to answer")
	// ErrUnavailable means that the provider could not be reached, failed,
	// stalled or broke off. It is retried.
	ErrUnavailable = errors.New("the provider is unavailable")
	// ErrFormat means that the provider does not take the request's Format.
	// [Extract] then tries a weaker one.
	ErrFormat = errors.New("the provider does not take this kind of structured output")
	// ErrToolCall means that the model tried to call a tool, and the provider
	// rejected the call or it cannot be read. The model is told, and asked again.
	ErrToolCall = errors.New("the model's tool call is not valid")
	// ErrRequest means that the provider refused the request for another reason.
	ErrRequest = errors.New("the request was refused")
)

// Failures that are found on this side.
var (
	// ErrUnpriced means that a run has a budget in dollars, and a model whose
	// price is unknown.
	ErrUnpriced = errors.New("no price is known")
	// ErrExtract means that a model did not give valid structured output.
	ErrExtract = errors.New("no valid structured output")
)

// Error is a failed call to a provider. It never holds the API key.
type Error struct {
	// Kind is one of this package's Err variables.
	Kind error
	// Model is the "provider:name" that was called, and Address is where.
	Model, Address string
	// Status is the HTTP status, or 0 if there was none.
	Status int
	// Message is the provider's own explanation, or what went wrong on the way.
	Message string
	// Hint says what to do about it, if the driver knows.
	Hint string
	// RetryAfter is how long the provider asked callers to wait, or 0.
	RetryAfter time.Duration
	// Final reports that the provider said not to retry, whatever the Kind.
	Final bool
}

// Error says what failed, where, and what to do.
func (e *Error) Error() string {
	text := "llm: " + e.Model
	if e.Address != "" {
		text += " at " + e.Address
	}
	text += fmt.Sprintf(": %v", e.Kind)
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// Unwrap returns the Kind.
func (e *Error) Unwrap() error { return e.Kind }

// isOutage reports whether a call failed for the provider, the account or the settings,
// so that the same request may succeed later. Content filters answer 403 too, and an
// agent must be free to find a way around those.
func isOutage(err error) bool {
	passing := []error{ErrQuota, ErrRateLimit, ErrUnavailable, ErrUnpriced}
	if slices.ContainsFunc(passing, func(kind error) bool { return errors.Is(err, kind) }) {
		return true
	}
	failure, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return false
	case errors.Is(failure, ErrAuth):
		return failure.Status != http.StatusForbidden
	}
	// These tell of a wrong address or model.
	misdirected := []int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired, http.StatusGone}
	return errors.Is(failure, ErrRequest) && (failure.Status/100 == 3 || slices.Contains(misdirected, failure.Status))
}
