package langgraph

import (
	"strings"
	"testing"
)

func FuzzExtractFindsOnlyWhatThePathNames(f *testing.F) {
	for _, path := range []string{"values.log[-1]", "values.log[2]", "values.log[-9223372036854775808]", "values.log[0].x", "][", ""} {
		f.Add(path)
	}
	thread := object{"values": object{"log": []string{"a", "b"}}}
	f.Fuzz(func(t *testing.T, path string) {
		got, err := extract(thread, map[string]string{"fuzzed": path, "last": "values.log[-1]"})
		if _, leaf := got["fuzzed"].(string); err != nil || got["last"] != "b" || leaf && !strings.Contains(path, "log") {
			t.Errorf("%q gave %v, %v", path, got, err)
		}
	})
}
