package transcript

import (
	"context"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

// FileOf returns a file of the log as users see it.
func FileOf(f *journal.File) weft.File {
	return weft.File{Name: f.Name, Size: f.Size, Type: f.Type, Hash: f.Hash}
}

// IsFileTool reports whether a name is that of a tool which any agent may come to have.
func IsFileTool(name string) bool {
	return slices.ContainsFunc(agent.FileTools(), func(t *tool.Tool) bool { return t.Name == strings.TrimPrefix(name, "thread_") })
}

// Products returns the files that some changes leave for the user. That is without those which
// an agent keeps for its own use: long results, and what comes with a skill.
func Products(j *journal.Journal, changes []*journal.File) []*journal.File {
	return slices.DeleteFunc(journal.Latest(changes), func(f *journal.File) bool {
		if task := j.Task(f.Task); task != nil && task.Records[f.Within] != nil {
			return task.Records[f.Within].Name == engine.ToolRecordPrefix+"load_skill"
		}
		return f.Text != ""
	})
}

// Made calls found with the files that a run's nodes have written, unless the thread has none.
func Made(
	ctx context.Context, r journal.Reader, key store.Key, runID string, found func(*journal.Journal, []*journal.File),
) error {
	hasFiles := false
	err := r.View(ctx, key, journal.Head, func(j *journal.Journal) error {
		hasFiles = len(j.Files()) > 0
		return nil
	})
	if err != nil || !hasFiles {
		return err
	}
	return r.ViewEnd(ctx, key, 1, func(j *journal.Journal) bool {
		var changes []*journal.File
		// seenBefore means that the journal reaches back past the run's first attempt.
		inRun, seenRun, seenBefore := false, false, j.IsWhole()
		for _, e := range j.Entries {
			if e.Run != nil {
				inRun = e.Run.ID == runID
				seenRun = seenRun || inRun
			}
			if e.Totals != nil && !seenRun { // A snapshot ends with these.
				seenBefore = true
			}
			if inRun && e.File != nil && e.File.Top != 0 {
				changes = append(changes, e.File)
			}
		}
		enough := seenBefore && (seenRun || j.IsWhole())
		if enough {
			found(j, Products(j, changes))
		}
		return enough
	})
}
