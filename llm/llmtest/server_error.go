package llmtest

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/weft/weft/llm"
)

func refuse(status int, message string) error {
	return &llm.Error{Kind: llm.ErrRequest, Status: status, Message: message}
}

// refuseSchema returns DeepSeek's answer to json_schema.
func refuseSchema(status int) error {
	if status == http.StatusUnprocessableEntity {
		return refuse(status, "Failed to deserialize the JSON body into the target type: "+
			"response_format: response_format.type `json_schema` is unavailable now")
	}
	return refuse(status, "This response_format type is unavailable now")
}

// describe returns err as an *llm.Error.
func describe(err error) *llm.Error {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return e
	}
	return &llm.Error{Kind: err, Message: err.Error()}
}

// errorBody returns the status and body with which OpenAI reports e.
func errorBody(e *llm.Error) (int, object) {
	status, kind := http.StatusBadRequest, "invalid_request_error"
	var message string
	var code, param any
	switch {
	case errors.Is(e, llm.ErrAuth):
		status, code, message = http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided."
	case errors.Is(e, llm.ErrQuota):
		status, kind, code = http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota"
		message = "You exceeded your current quota."
	case errors.Is(e, llm.ErrRateLimit):
		status, kind, code, message = http.StatusTooManyRequests, "requests", "rate_limit_exceeded", "Rate limit reached."
	case errors.Is(e, llm.ErrContextOverflow):
		code, param, message = "context_length_exceeded", "messages", "The messages exceed this model's maximum context length."
	case errors.Is(e, llm.ErrRefusal):
		code, message = "content_filter", "The request was stopped by the content filter."
	case errors.Is(e, llm.ErrFormat):
		param, message = "response_format", "This 'response_format' is not supported with this model."
	case errors.Is(e, llm.ErrToolCall):
		code, message = "tool_use_failed", "Failed to call a function."
	case errors.Is(e, llm.ErrRequest):
		message = "The request is invalid."
	case errors.Is(e, llm.ErrUnavailable):
		status, kind, message = http.StatusServiceUnavailable, "server_error", "The server is overloaded."
	default:
		status, kind, message = http.StatusInternalServerError, "server_error", "The server had an error."
	}
	message = cmp.Or(e.Message, message)
	if e.Hint != "" {
		message += "; " + e.Hint
	}
	return cmp.Or(e.Status, status), object{"error": object{"message": message, "type": kind, "param": param, "code": code}}
}

func writeError(w http.ResponseWriter, err error) {
	e := describe(err)
	if e.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(e.RetryAfter.Seconds()))))
		if e.RetryAfter%time.Second != 0 {
			w.Header().Set("Retry-After-Ms", strconv.FormatInt(max(1, e.RetryAfter.Milliseconds()), 10))
		}
	}
	if e.Final {
		w.Header().Set("X-Should-Retry", "false")
	}
	status, body := errorBody(e)
	writeJSON(w, status, body)
}
