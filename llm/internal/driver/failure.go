package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/text/pattern"
	"github.com/weft/weft/llm"
)

const (
	maxMessage    = 600 // runes
	maxRetryAfter = 24 * time.Hour
	checkBaseURL  = "check the base URL, which usually ends in /v1"
)

// Providers share no codes, so these match the code, type and message together.
var (
	quotaWords = pattern.Lazy(`(?i)insufficient[_ ](\w+_)?(quota|balance|credits)|credit balance|credits are depleted|exceeded_current_quota|billing_(error|hard_limit|not_active)|arrearage|FreeTierOnly|specified API usage limits|余额不足`)
	// DashScope words its limit on tokens a minute as OpenAI words an empty account.
	throttleWords = pattern.Lazy(`(?i)error-code#token-limit|Throttling\.AllocationQuota|allocated quota exceeded`)
	regionWords   = pattern.Lazy(`(?i)unsupported_country|location is not supported|not available in your region`)
	authWords     = pattern.Lazy(`(?i)invalid_api_key|authentication_error|api key (not valid|expired)|valid api key|incorrect api key`)
	rateWords     = pattern.Lazy(`(?i)rate[_ ]limit|too many requests|RESOURCE_EXHAUSTED`)
	refusalWords  = pattern.Lazy(`(?i)content_filter|content_policy|content (management|filtering) policy|data_?inspection_?failed|content exists risk|was flagged|(input|output) new_sensitive`)
	overflowWords = pattern.Lazy(`(?i)context[_ ](length|window|size|limit)|(prompt|input) (is )?too long|input token count|maximum prompt length|reduce the length|exceeded model token limit|range of input length|maximum model length|request_too_large|exceeds max(imum)? length|max message tokens`)
	toolCallWords = pattern.Lazy(`(?i)tool_use_failed|tool call validation failed|failed to call a function|(error parsing|failed to parse) tool call|malformed_function_call`)
	// llama.cpp and Ollama report this with the status of an outage.
	unsupportedWords = pattern.Lazy(`(?i)image input is not supported|missing data required for image input|failed to (load|process|decode) (the )?image|image: unknown format`)
	formatWords      = pattern.Lazy(`(?i)response_format|json[_ ](schema|object|mode)|structured output|grammar|(generate|validate) json`)
	retryWords       = pattern.Lazy(`(?i)(?:try again in |retry in |"retryDelay":\s*")((?:[\d.]+(?:ms|h|m|s))+)`)
	pageTitle        = pattern.Lazy(`(?is)<title[^>]*>(.*?)</title>`)
)

// Present reports whether an optional "error" member holds anything.
func Present(member json.RawMessage) bool {
	switch string(member) {
	case "", "null", "{}", `""`, "false":
		return false
	}
	return true
}

// Classify reads a provider's report of a failure. status is 0 if the report
// came inside a reply that began well.
func Classify(status int, body []byte) *llm.Error {
	body = body[:min(len(body), maxErrorBody)]
	report := parseReport(body)
	failure := &llm.Error{Status: status, Message: report.message}
	status = cmp.Or(status, report.status)
	words := report.codes + " " + report.message
	switch {
	case toolCallWords().MatchString(words):
		failure.Kind = llm.ErrToolCall
	case unsupportedWords().MatchString(words):
		failure.Kind = llm.ErrRequest
	case regionWords().MatchString(words):
		failure.Final = true
		failure.Kind, failure.Hint = llm.ErrUnavailable, "the provider does not serve this region, so use another one"
	case throttleWords().MatchString(words) && !strings.Contains(strings.ToLower(words), "free"):
		failure.Kind = llm.ErrRateLimit
	case status == http.StatusPaymentRequired || throttleWords().MatchString(words) || quotaWords().MatchString(words):
		failure.Kind = llm.ErrQuota
	case status == http.StatusUnauthorized || authWords().MatchString(words):
		failure.Kind = llm.ErrAuth
	case status == http.StatusTooManyRequests || status == 0 && rateWords().MatchString(words):
		failure.Kind = llm.ErrRateLimit
	case refusalWords().MatchString(words):
		failure.Kind = llm.ErrRefusal
	case status == http.StatusRequestEntityTooLarge || overflowWords().MatchString(words):
		failure.Kind = llm.ErrContextOverflow
	case status == http.StatusForbidden:
		failure.Kind = llm.ErrAuth
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict,
		status == 0 && !strings.Contains(report.codes, "invalid_"):
		failure.Kind = llm.ErrUnavailable
	default:
		failure.Kind = llm.ErrRequest
	}
	if match := retryWords().FindSubmatch(body); match != nil {
		wait, _ := time.ParseDuration(string(match[1]))
		failure.RetryAfter = min(wait, maxRetryAfter)
	}
	return failure
}

type report struct {
	message, codes string
	status         int
}

// parseReport finds the message in {"error":{"message":…}} and its many variants.
func parseReport(body []byte) report {
	if jsonx.First(body) == '<' {
		return report{message: describePage(body)}
	}
	var r report
	var value any
	_ = json.Unmarshal(body, &value) // What is not JSON is quoted as it is.
	for value != nil {
		switch v := value.(type) {
		case string:
			r.message, value = v, nil
		case []any:
			value = nil
			if len(v) > 0 {
				value = v[0]
			}
		case map[string]any:
			value = r.take(v)
		default:
			value = nil
		}
	}
	r.message = cmp.Or(r.message, string(body))
	return r
}

// take notes an object's codes, and returns the member that explains it.
func (r *report) take(object map[string]any) any {
	for _, key := range []string{"code", "type", "status", "status_code"} {
		switch code := object[key].(type) {
		case string:
			r.codes += " " + code
		case float64:
			if code >= 400 && code < 600 {
				r.status = int(code)
			}
		}
	}
	if metadata, ok := object["metadata"].(map[string]any); ok {
		// OpenRouter's own message is only "Provider returned error".
		if raw, ok := metadata["raw"].(string); ok {
			return fmt.Sprintf("%v: %s", object["message"], raw)
		}
	}
	if inner, ok := object["error"].(map[string]any); ok {
		return inner
	}
	for _, key := range []string{"message", "error", "msg"} {
		if text, ok := object[key].(string); ok && text != "" {
			return text
		}
	}
	detail, _ := object["detail"].(string)
	return detail
}

func describePage(page []byte) string {
	text := "the reply is an HTML page, not an API's answer"
	if match := pageTitle().FindSubmatch(page); match != nil {
		text += " (" + html.UnescapeString(string(match[1])) + ")"
	}
	return text
}

// refused classifies a reply whose status is not 2xx.
func refused(resp *http.Response, body []byte) *llm.Error {
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return &llm.Error{Kind: llm.ErrRequest, Status: resp.StatusCode,
			Message: "it redirects to " + to.Scheme + "://" + to.Host + to.Path, Hint: "if you trust that address, make it the base URL"}
	}
	failure := Classify(resp.StatusCode, body)
	failure.RetryAfter = cmp.Or(retryAfter(resp.Header), failure.RetryAfter)
	switch resp.Header.Get("X-Should-Retry") {
	case "false":
		failure.Final = true
	case "true":
		if errors.Is(failure, llm.ErrRequest) {
			failure.Kind = llm.ErrUnavailable
		}
	}
	return failure
}

func retryAfter(h http.Header) time.Duration {
	scaled := func(name string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(h.Get(name), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(maxRetryAfter)))
		}
		return 0
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(max(0, time.Until(at)), maxRetryAfter)
	}
	return cmp.Or(scaled("Retry-After-Ms", time.Millisecond), scaled("Retry-After", time.Second))
}

// aboutFormat reports whether a request for structured output may have failed
// for that reason. Any unexplained 400 or 422 counts: servers word it in too
// many ways, and if the guess is wrong, the next try fails too and costs nothing.
func aboutFormat(failure *llm.Error) bool {
	named := formatWords().MatchString(failure.Message)
	if errors.Is(failure, llm.ErrRequest) && failure.Hint == "" {
		return named || failure.Status == http.StatusBadRequest || failure.Status == http.StatusUnprocessableEntity
	}
	return named && errors.Is(failure, llm.ErrUnavailable) && failure.Status >= 500
}

// Describe completes a failure with the model, the address and a hint, and
// makes its message safe to show.
func (e *Endpoint) Describe(failure *llm.Error) error {
	failure.Model, failure.Address = e.model, e.address
	failure.Hint = cmp.Or(failure.Hint, e.hint(failure))
	failure.Message = e.scrub(failure.Message)
	return failure
}

func (e *Endpoint) hint(failure *llm.Error) string {
	switch {
	case errors.Is(failure, llm.ErrAuth) && !e.hasKey:
		return "set " + e.keyName
	case errors.Is(failure, llm.ErrAuth) && failure.Status == http.StatusForbidden:
		return "check " + e.keyName + ", and that it may use this model from this region"
	case errors.Is(failure, llm.ErrAuth):
		return "check " + e.keyName
	case errors.Is(failure, llm.ErrQuota):
		return "add credit to the account, or use another model"
	case errors.Is(failure, llm.ErrRateLimit):
		return "try again later, limit the model's requests per minute, or give it a fallback"
	case errors.Is(failure, llm.ErrUnavailable):
		return "try again later, or give the model a fallback"
	case errors.Is(failure, llm.ErrToolCall):
		return "try again, or use a model that is better at calling tools"
	case errors.Is(failure, llm.ErrRefusal):
		return "reword the request, or use another model"
	case errors.Is(failure, llm.ErrContextOverflow):
		return "shorten or summarize the conversation, or give the model a larger context"
	case failure.Status == http.StatusNotFound && strings.HasPrefix(e.model, "ollama:") && strings.Contains(failure.Message, "model"):
		return "run: ollama pull " + strings.TrimPrefix(e.model, "ollama:")
	case failure.Status == http.StatusNotFound, failure.Status == http.StatusMethodNotAllowed:
		return "check the model's name, and the base URL, which usually ends in /v1"
	}
	return ""
}

// scrub returns text as one bounded line, without secrets or control characters.
func (e *Endpoint) scrub(text string) string {
	for _, secret := range e.secrets {
		text = secret.ReplaceAllLiteralString(text, redacted)
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "…"
	}
	return string(runes)
}
