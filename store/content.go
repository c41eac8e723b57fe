package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
)

// ContentStore is a [Store] that also keeps the bytes of threads' files. It keeps
// each content once for an owner, for as long as one of their threads names it in
// [Append.Contents]. The stores of this module all implement it.
type ContentStore interface {
	// PutContent stores all that r has, without holding it in memory or keeping
	// other writers waiting for r. The content is held for the thread for a day, in
	// which an append should name it. The thread need not exist yet.
	PutContent(ctx context.Context, key Key, r io.Reader) (Content, error)
	// OpenContent returns a reader of an owner's content, or ErrNotFound. It reads
	// under ctx, is as safe for concurrent use as any SectionReader, and needs no closing.
	OpenContent(ctx context.Context, owner, hash string) (*io.SectionReader, error)
}

// Content identifies the bytes of a file.
type Content struct {
	// Hash is their SHA-256, in lower-case hex.
	Hash string
	// Size is in bytes.
	Size int64
}

// ContentsOf returns s, or the first store beneath it, that is a [ContentStore]. If
// there is none, the error wraps [errors.ErrUnsupported].
func ContentsOf(s Store) (ContentStore, error) { return ability[ContentStore](s, "files") }

// ability returns s, or a store that it wraps, as a T, which keeps what.
func ability[T any](s Store, what string) (T, error) {
	for {
		able, ok := s.(T)
		if ok {
			return able, nil
		}
		wrapper, ok := s.(interface{ Unwrap() Store })
		if !ok {
			return able, fmt.Errorf("store: a %T cannot keep %s (%w); implement %v, "+
				"or give it a method Unwrap that returns a store that does", s, what, errors.ErrUnsupported, reflect.TypeFor[T]())
		}
		s = wrapper.Unwrap()
	}
}
