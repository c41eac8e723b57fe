package wefttest

import (
	"context"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/recording/archive"
	"github.com/weft/weft/internal/recording/replay"
)

// Replay runs app against a file from `weft threads export`, and fails the test
// with a diff of the first step whose route, request or result differs. Models,
// tools and every other [weft.Record] get their results from the file, and are
// never called, so app's model needs no key.
func Replay(t T, app weft.Compiled, path string, opts *Options) {
	t.Helper()
	recording, err := archive.ReadFile(path)
	if err != nil {
		t.Fatalf("wefttest: %v", err)
	}
	o := opts.orDefault()
	report, err := replay.Run(t.Context(), recording, replay.Options{
		Context: o.Run.Context, Check: true,
		Graph: func(ctx context.Context, _ replay.Setting) (context.Context, weft.Compiled, error) {
			return o.wrap(ctx), app, nil
		},
	})
	if err != nil {
		t.Fatalf("wefttest: %s: %v", path, err)
	}
	if report.Difference != nil {
		t.Errorf("wefttest: the replay of %s differs at %s", path, report.Difference)
	}
}
