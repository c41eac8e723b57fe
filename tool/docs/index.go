package docs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/internal/text/textsearch"
	"github.com/weft/weft/tool/search"
)

const (
	maxFileBytes   = 4 << 20
	maxFolderBytes = 64 << 20
	maxEntries     = 50_000
	// clockTick is the coarsest step of a file system's modification times.
	clockTick = 2 * time.Second
)

var errTooLarge = fmt.Errorf("larger than %d MiB; split it", maxFileBytes>>20)

// file is what a listing knows of a document.
type file struct {
	path     string
	size     int64
	modified int64
	mode     fs.FileMode
	problem  string // why it cannot be searched
}

type listing struct {
	files []file
	bytes int64
}

func isDocument(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc":
		return true
	}
	return false
}

func list(ctx context.Context, fsys fs.FS) (listing, error) {
	var l listing
	entries := 0
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case name == "." && err != nil:
			return unreadable(err)
		case err != nil:
			l.files = append(l.files, file{path: name, problem: "cannot be listed; check its permissions"})
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && isDocument(name):
			l.add(name, entry)
		}
		if entries > maxEntries || l.bytes > maxFolderBytes {
			return fmt.Errorf("the folder has over %d entries or %d MiB of documents; choose a smaller one", maxEntries, maxFolderBytes>>20)
		}
		return ctx.Err()
	})
	return l, err
}

func (l *listing) add(name string, entry fs.DirEntry) {
	f := file{path: name}
	switch info, err := entry.Info(); {
	case err != nil:
		f.problem = "cannot be read; check its permissions"
	case !info.Mode().IsRegular():
		f.problem = "is a link or a special file; put a copy there"
	case info.Size() > maxFileBytes:
		f.problem = "is " + errTooLarge.Error()
	default:
		f.size, f.modified, f.mode = info.Size(), info.ModTime().UnixNano(), info.Mode()
	}
	l.files = append(l.files, f)
	l.bytes += f.size
}

// index is a folder's passages. Only fresh changes once it is built.
type index struct {
	terms    textsearch.Index
	passages []search.Result
	skipped  []string
	files    []file
	// fresh has the hash of each file that was read so soon after a write that
	// another write might have left its size and time the same.
	fresh map[file][sha256.Size]byte
	retry bool // a read failed, perhaps only this once
}

func isFresh(f file) bool { return time.Since(time.Unix(0, f.modified)).Abs() < clockTick }

func build(ctx context.Context, fsys fs.FS, l listing) (*index, error) {
	idx := &index{files: l.files, fresh: map[file][sha256.Size]byte{}}
	for _, f := range l.files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if f.problem != "" {
			idx.skipped = append(idx.skipped, fmt.Sprintf("%q %s", f.path, f.problem))
		} else if err := idx.add(fsys, f); err != nil {
			idx.skipped = append(idx.skipped, fmt.Sprintf("%q: %v", f.path, err))
		}
	}
	return idx, nil
}

func (idx *index) add(fsys fs.FS, f file) error {
	fresh := isFresh(f)
	data, err := read(fsys, f.path)
	if err != nil {
		idx.retry = idx.retry || !errors.Is(err, fs.ErrPermission)
		if withPath, ok := errors.AsType[*fs.PathError](err); ok {
			return withPath.Err
		}
		return err
	}
	if fresh {
		idx.fresh[f] = sha256.Sum256(data)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	stem := strings.TrimSuffix(f.path, path.Ext(f.path))
	for _, p := range split(f.path, text) {
		idx.passages = append(idx.passages, p)
		// The title counts twice: a heading says what a passage is about.
		idx.terms.Add(strings.Join([]string{stem, p.Title, p.Title, p.Snippet}, "\n"))
	}
	return nil
}

func (idx *index) current(fsys fs.FS, now listing) bool {
	if idx.retry || !slices.Equal(idx.files, now.files) {
		return false
	}
	for f, hash := range idx.fresh {
		stable := !isFresh(f)
		if data, err := read(fsys, f.path); err != nil || sha256.Sum256(data) != hash {
			return false
		}
		if stable {
			delete(idx.fresh, f)
		}
	}
	return true
}

func read(fsys fs.FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}
