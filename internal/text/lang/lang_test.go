package lang_test

import (
	"testing"

	"github.com/weft/weft/internal/text/lang"
)

func TestTheLanguageIsTheRequestsUnlessItIsFixed(t *testing.T) {
	for request, want := range map[string]lang.Language{
		"": lang.English, "What is the weather in 北京 today?": lang.English, "東京の天気は？": lang.English,
		"OpenAI 最近有什么新闻？": lang.Chinese, "用 Python 写 fib": lang.Chinese,
	} {
		if lang.Of(t.Context(), request) != want || lang.Of(lang.With(t.Context(), !want), request) == want {
			t.Errorf("%q is not taken for %s", request, want.Pick("English", "Chinese"))
		}
	}
}
