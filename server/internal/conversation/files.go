package conversation

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/filename"
	"github.com/weft/weft/internal/transcript"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/server/internal/runs"
	"github.com/weft/weft/store"
)

// Files lists the files that one of the user's threads has now.
func (c *Client) Files(ctx context.Context, thread string) (files []weft.File, err error) {
	err = c.viewFiles(ctx, thread, func(j *journal.Journal) bool {
		files = shownFiles(j, j.Files())
		return true
	})
	return files, err
}

func (c *Client) viewFiles(ctx context.Context, thread string, read func(*journal.Journal) (enough bool)) error {
	t, err := c.Thread(ctx, thread)
	if err != nil {
		return err
	}
	return c.Runs.Threads.ViewEnd(ctx, t.Key, 1, read)
}

// shownFiles leaves out the files that the thread's owner may not see yet.
func shownFiles(j *journal.Journal, files []*journal.File) []weft.File {
	shown := []weft.File{}
	for _, file := range files {
		if !runs.Withheld(j, file) {
			shown = append(shown, transcript.FileOf(file))
		}
	}
	return shown
}

// OpenFile returns a file and its bytes. With a hash it is that version, of any branch.
func (c *Client) OpenFile(ctx context.Context, thread, name, hash string) (weft.File, *io.SectionReader, error) {
	var found []weft.File
	var text string
	err := c.viewFiles(ctx, thread, func(j *journal.Journal) bool {
		if file := j.File(name); file != nil && hash == "" {
			found, text = shownFiles(j, []*journal.File{file}), file.Text
		}
		for _, e := range j.Entries {
			if file := e.File; file != nil && hash != "" && file.Name == name && file.Hash == hash {
				found = append(found, shownFiles(j, []*journal.File{file})...)
				text = cmp.Or(text, file.Text)
			}
		}
		return hash == "" || len(found) > 0
	})
	file, err := refusal.Only("file", found, err)
	if err != nil {
		return file, nil, err
	}
	if text != "" {
		return file, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), nil
	}
	content, err := c.Runs.OpenContent(ctx, c.user.Owner, file.Hash)
	if errors.Is(err, store.ErrNotFound) {
		err = refusal.Missing("file")
	}
	return file, content, err
}

// PutFile stores a file in a thread, which it makes if need be. size is what the client
// says that r has, or negative.
func (c *Client) PutFile(ctx context.Context, thread, name string, r io.Reader, size int64) (weft.File, error) {
	key := c.Key(thread)
	if err := errors.Join(key.Validate(), filename.Check(name)); err != nil {
		return weft.File{}, err
	}
	if err := c.Runs.AdmitFile(ctx, key.Owner, max(size, 0)); err != nil {
		return weft.File{}, err
	}
	return c.Runs.Files(key).Write(ctx, name, r)
}

// RemoveFile takes a file out of a thread.
func (c *Client) RemoveFile(ctx context.Context, thread, name string) error {
	files, err := c.Files(ctx, thread)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(files, func(f weft.File) bool { return f.Name == name }) {
		return refusal.Missing("file")
	}
	return c.Runs.Files(c.Key(thread)).Remove(ctx, name)
}

// checkFiles refuses a message that names a file which it does not bring, and its thread does not have.
func (c *Client) checkFiles(ctx context.Context, to Address, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return to.Files[name] != nil })
	if len(names) == 0 {
		return nil
	}
	files, err := c.Files(ctx, to.Thread)
	if err != nil && !refusal.IsMissing(err) {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(files, func(f weft.File) bool { return f.Name == name }) {
			return refusal.Invalid.Errorf("the thread has no file %.255q; "+
				"first send it with PUT /threads/{thread_id}/files/{name}", name)
		}
	}
	return nil
}

// madeBy returns the files that a run has written.
func (c *Client) madeBy(ctx context.Context, run *runs.Run) (made []weft.File, err error) {
	err = transcript.Made(ctx, c.Runs.Threads, run.Key, run.ID, func(j *journal.Journal, files []*journal.File) {
		made = shownFiles(j, files)
	})
	return made, err
}

// addFiles describes the files of the messages of turns, as the checkpoint first has
// them, and gives the last turn those that tasks made.
func (r *reader) addFiles(turns []*Turn, first *journal.Checkpoint, tasks map[*journal.Progress]bool) {
	if len(r.files) == 0 {
		return
	}
	had := shownFiles(r.j, first.Files())
	for _, turn := range turns {
		for _, item := range turn.Items {
			for i, named := range item.Files {
				if at := slices.IndexFunc(had, func(f weft.File) bool { return f.Name == named.Name }); at >= 0 {
					item.Files[i] = had[at]
				}
			}
		}
	}
	made := slices.DeleteFunc(slices.Clone(r.files), func(f *journal.File) bool { return !tasks[r.j.Task(f.Top)] })
	turns[len(turns)-1].Files = shownFiles(r.j, transcript.Products(r.j, made))
}

// unknownFiles returns files of which only the names are known.
func unknownFiles(names []string) (files []weft.File) {
	for _, name := range names {
		files = append(files, weft.File{Name: name})
	}
	return files
}
