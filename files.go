package weft

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/text/filename"
	"github.com/weft/weft/store"
)

// File describes a file of a thread.
type File struct {
	// Name is a relative path with slashes, such as "charts/sales.png".
	Name string `json:"name"`
	// Size is in bytes.
	Size int64 `json:"size"`
	// Type is the media type, as told by the first bytes and the name.
	Type string `json:"type"`
	// Hash is the SHA-256 of the bytes, in hex.
	Hash string `json:"sha256"`
}

// Files are those of one thread, which all its graphs, nodes and tools share. They are a
// part of its history: a branch has the files of the checkpoint that it starts from. A
// name that no file has is [store.ErrNotFound], and one that none may have is
// [store.ErrInvalid]. Files are safe for concurrent use.
type Files struct {
	reader journal.Reader
	key    Key
	// scope is set for the files of a running node on a thread.
	scope *callScope
}

// FilesOf returns the files of the run that ctx is in. A node's change is stored with its
// next [Record] or its step, and stays if the node starts again. A run without a thread
// keeps its files in memory. Outside a node the list is empty, and a write is [ErrNoThread].
func FilesOf(ctx context.Context) Files {
	sc := callScopeOf(ctx)
	if sc == nil {
		return Files{}
	}
	r := sc.attempt.task.frame.run
	if r.log == nil {
		return r.memoryFiles()
	}
	return Files{reader: journal.Reader{Store: r.store}, key: r.key, scope: sc}
}

// ThreadFiles returns the files of a thread. It needs no graph. A write makes the thread if
// need be, and neither stops a run nor drops its questions; a run that is under way sees the
// change after its next save.
func ThreadFiles(s store.Store, key Key) Files {
	return Files{reader: journal.ReaderOf(s, nil), key: key}
}

// Files is [ThreadFiles] for t.
func (t *Thread[S]) Files() Files {
	return Files{reader: journal.ReaderOf(t.store, t.g.threads), key: t.key}
}

// Files returns the files of the run's thread, or those that a run without one left in memory.
func (r *Result[S]) Files() Files { return r.files }

// List returns the files, sorted by name.
func (f Files) List(ctx context.Context) ([]File, error) {
	list := []File{}
	err := f.view(ctx, func(j *journal.Journal) {
		for _, file := range j.Files() {
			list = append(list, publicFile(file))
		}
	})
	return list, err
}

// Stat describes the file with this name.
func (f Files) Stat(ctx context.Context, name string) (File, error) {
	var found *journal.File
	if err := f.view(ctx, func(j *journal.Journal) { found = j.File(name) }); err != nil {
		return File{}, err
	}
	if found == nil {
		return File{}, noFile(name)
	}
	return publicFile(found), nil
}

// Open returns a reader of a file. It reads from the store as it goes, under ctx, and needs
// no closing.
func (f Files) Open(ctx context.Context, name string) (*io.SectionReader, error) {
	file, err := f.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	return f.open(ctx, file)
}

func (f Files) open(ctx context.Context, file File) (*io.SectionReader, error) {
	var text string
	if err := f.view(ctx, func(j *journal.Journal) { text = j.Text(file.Hash) }); err != nil {
		return nil, err
	}
	if text != "" {
		return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), nil
	}
	contents, err := store.ContentsOf(f.reader)
	if err != nil {
		return nil, err
	}
	r, err := contents.OpenContent(ctx, f.key.Owner, file.Hash)
	if err != nil {
		return nil, fail(ErrStore, "reading the file %q: %w", file.Name, err)
	}
	return io.NewSectionReader(fileReader{r, file.Name}, 0, r.Size()), nil
}

// fileReader marks the failures of a store, to tell them from those of a file's format.
type fileReader struct {
	content io.ReaderAt
	name    string
}

func (r fileReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.content.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fail(ErrStore, "reading the file %q: %w", r.name, err)
	}
	return n, err
}

// Write stores all that r has under a name, in place of any file with that name. If it
// fails, the files are as they were.
func (f Files) Write(ctx context.Context, name string, r io.Reader) (File, error) {
	file, err := f.putContent(ctx, name, r)
	if err != nil {
		return File{}, err
	}
	if err := f.change(ctx, file); err != nil {
		return File{}, err
	}
	return publicFile(&file), nil
}

// putContent stores a file's bytes, and returns the entry that would name them.
func (f Files) putContent(ctx context.Context, name string, r io.Reader) (journal.File, error) {
	if f.reader.Store == nil {
		return journal.File{}, fail(ErrNoThread, "there are no files here; pass on a node's context, or use Thread.Files")
	}
	if err := filename.Check(name); err != nil {
		return journal.File{}, fmt.Errorf("weft: %w", err)
	}
	contents, err := store.ContentsOf(f.reader)
	if err != nil {
		return journal.File{}, err
	}
	var head headWriter
	content, err := contents.PutContent(ctx, f.key, io.TeeReader(r, &head))
	if err != nil {
		return journal.File{}, fmt.Errorf("weft: writing the file %q: %w", name, err)
	}
	return journal.File{Name: name, Size: content.Size, Type: filename.Type(name, head), Hash: content.Hash}, nil
}

// headWriter keeps the start of what it is given.
type headWriter []byte

func (h *headWriter) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), filename.HeadBytes-len(*h))]...)
	return len(p), nil
}

// Remove takes a file away. Earlier checkpoints still have it, so its bytes stay until
// those are pruned.
func (f Files) Remove(ctx context.Context, name string) error {
	if _, err := f.Stat(ctx, name); err != nil {
		return err
	}
	return f.change(ctx, journal.File{Name: name})
}

func (f Files) change(ctx context.Context, file journal.File) error {
	if f.scope == nil {
		err := f.reader.Upload(ctx, f.key, file)
		switch {
		case errors.Is(err, journal.ErrNoFile):
			return noFile(file.Name)
		case err != nil:
			return storeError("saving", f.key, err)
		}
		return nil
	}
	t := f.scope.attempt.task
	top := t
	for top.frame.nest != nil {
		top = top.frame.nest.task
	}
	file.Task, file.Top = t.id, top.id
	// The record that counts is the innermost, which may have begun since FilesOf.
	if sc := callScopeOf(ctx); sc != nil && sc.attempt == f.scope.attempt && sc.call != nil {
		file.Within = sc.call.key
	}
	return f.scope.attempt.whileLive(func() { t.frame.run.log.Log(&journal.Entry{File: &file}) })
}

// UndoFiles serves [engine.UndoFiles].
func (sc *callScope) UndoFiles() {
	t := sc.attempt.task
	if log := t.frame.run.log; log != nil {
		_ = sc.attempt.whileLive(func() { // a node that has returned changes nothing
			log.Lock()
			defer log.Unlock()
			inScope := func(record string) bool { return sc.parent == nil || slices.Contains(sc.records, record) }
			for _, file := range log.Journal.Undoing(t.id, inScope) {
				log.Add(&journal.Entry{File: &file})
			}
		})
	}
}

// view calls read with the thread's journal, unless there is none.
func (f Files) view(ctx context.Context, read func(*journal.Journal)) error {
	switch {
	case f.reader.Store == nil:
		return nil
	case f.scope != nil:
		log := f.scope.attempt.task.frame.run.log
		return f.scope.attempt.whileLive(func() {
			log.Lock()
			defer log.Unlock()
			read(log.Journal)
		})
	}
	err := f.reader.View(ctx, f.key, journal.Head, func(j *journal.Journal) error {
		read(j)
		return nil
	})
	if err != nil {
		return storeError("reading", f.key, err)
	}
	return nil
}

func publicFile(f *journal.File) File { return File{f.Name, f.Size, f.Type, f.Hash} }

func noFile(name string) error {
	return fmt.Errorf("weft: the file %.255q was %w", name, store.ErrNotFound)
}

// memoryFiles returns the files of a run that has no thread. Few runs ask for them.
func (r *run) memoryFiles() Files {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.memory == nil {
		r.memory = &Files{reader: journal.Reader{Store: store.NewMemory(), Cache: journal.NewCache()}, key: Key{ID: "run"}}
	}
	return *r.memory
}

// files returns the run's files, as its caller sees them.
func (r *run) files(g *graph) Files {
	if r.store != nil {
		return Files{reader: journal.ReaderOf(r.store, g.threads), key: r.key}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.memory == nil {
		return Files{}
	}
	return *r.memory
}

// attach stores [RunOptions.Files], once the run has accepted its input. On a thread they
// are saved together with that.
func (r *run) attach(ctx context.Context) error {
	// A branch from the input's checkpoint, as for an edited message, has them too.
	kept := r.log != nil && r.log.Journal.Entries[len(r.log.Journal.Entries)-1].Checkpoint != nil
	for _, name := range slices.Sorted(maps.Keys(r.opts.Files)) {
		if r.log == nil {
			if _, err := r.memoryFiles().Write(ctx, name, r.opts.Files[name]); err != nil {
				return err
			}
			continue
		}
		file, err := ThreadFiles(r.store, r.key).putContent(ctx, name, r.opts.Files[name])
		if err != nil {
			return err
		}
		file.Kept = kept
		r.log.Log(&journal.Entry{File: &file})
	}
	return nil
}
