// Package docs is the search_docs tool: ranked search over a folder of text and
// Markdown files. It runs in the process, and sends nothing anywhere.
package docs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft"
	"github.com/weft/weft/tool"
	"github.com/weft/weft/tool/internal/prose"
	"github.com/weft/weft/tool/search"
)

const maxQuery = 1000

// Options adjusts [New]. The zero value lets every user search everything.
type Options struct {
	// Description tells the model what the documents are about.
	Description string
	// MaxResults is the most passages that a search returns. Zero means 5.
	MaxResults int
	// PerOwner confines each call to the [OwnerFolder] of its [weft.Owner]. A
	// call without an owner then fails.
	PerOwner bool
}

type arguments struct {
	Query string `json:"query" jsonschema:"a few keywords, in the language of the documents"`
}

// New returns the tool search_docs, whose one argument is query. Its content
// is a numbered list of the best passages, and its artifact their
// []search.Result, with URLs such as "guide.md#getting-started". A last
// paragraph of the content names any documents that could not be searched.
//
// Files are read at the first search, and again after one has changed. Only
// .md, .markdown, .mdx, .txt, .text, .rst and .adoc files count; hidden files
// and symbolic links do not. A file has at most 4 MiB, and a folder 64 MiB of
// documents among 50,000 entries. If others can write to the folder, pass the
// FS of an [os.Root], which also stops a link that is made during a search.
func New(fsys fs.FS, opts *Options) *tool.Tool {
	lib := &library{fsys: fsys}
	if opts != nil {
		lib.opts = *opts
	}
	description := cmp.Or(lib.opts.Description, "Search the local documents by keywords. Returns the best passages, each with its source.")
	t := tool.New("search_docs", description, func(ctx context.Context, args arguments) (tool.Result, error) {
		result, err := lib.search(ctx, args.Query)
		if err != nil {
			return tool.Result{}, fmt.Errorf("docs: %w", err)
		}
		return result, nil
	})
	t.Source = tool.Retrieved
	return t
}

// OwnerFolder returns the name of the subfolder that holds owner's documents. It
// is the owner's name, with a leading dot, control characters and each of
// %/\:*?"<>| written as %XX, so that no two owners share one.
func OwnerFolder(owner string) string {
	var b strings.Builder
	for i, c := range []byte(owner) {
		if c < ' ' || c == '.' && i == 0 || strings.IndexByte(`%/\:*?"<>|`, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

type library struct {
	fsys  fs.FS
	opts  Options
	cache cache
}

func (l *library) search(ctx context.Context, query string) (tool.Result, error) {
	if strings.TrimSpace(query) == "" || utf8.RuneCountInString(query) > maxQuery {
		return tool.Result{}, fmt.Errorf("the query is empty or longer than %d characters; give a few keywords", maxQuery)
	}
	idx, err := l.index(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	results := []search.Result{}
	for _, hit := range idx.terms.Search(query) {
		results = append(results, idx.passages[hit.Doc])
		if len(results) >= cmp.Or(l.opts.MaxResults, 5) {
			break
		}
	}
	var list prose.Results
	for _, r := range results {
		list.Add(r.Title, r.URL, r.Snippet)
	}
	content := list.String()
	if len(idx.passages) == 0 {
		content += " There are no text or Markdown documents to search."
	}
	if n := len(idx.skipped); n > 0 {
		content += fmt.Sprintf("\n\nNot searched (%d): %s", n, strings.Join(idx.skipped[:min(n, 3)], "; "))
	}
	return tool.Result{Content: content, Artifact: results}, nil
}

// index returns the index of what the caller may see.
func (l *library) index(ctx context.Context) (*index, error) {
	if !l.opts.PerOwner {
		return l.cache.get(ctx, ".", l.fsys)
	}
	dir := OwnerFolder(weft.Owner(ctx))
	if dir == "" {
		return nil, errors.New("the documents are kept per owner, and this run has none; run it on a thread with an owner")
	}
	// Opening dir by name would follow a link, and on some file systems take
	// "Alice" for "alice". The listing has the exact names.
	entries, err := fs.ReadDir(l.fsys, ".")
	if err != nil {
		return nil, unreadable(err)
	}
	for _, entry := range entries {
		if entry.Name() == dir && entry.IsDir() {
			sub, err := fs.Sub(l.fsys, dir)
			if err != nil {
				return nil, unreadable(err)
			}
			return l.cache.get(ctx, dir, sub)
		}
	}
	return new(index), nil
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read the folder of documents: %w; check its path and permissions", err)
}
