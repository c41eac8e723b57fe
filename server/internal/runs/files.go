package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/server/internal/refusal"
	"github.com/weft/weft/store"
)

// metered is the store as uploads and runs have it. It holds each file to the limit on
// its size and to its owner's quota, as the bytes come.
type metered struct {
	store.Store
	service *Service
}

func (m metered) Unwrap() store.Store { return m.Store }

func (m metered) PutContent(ctx context.Context, key store.Key, r io.Reader) (store.Content, error) {
	contents, err := store.ContentsOf(m.Store)
	if err != nil {
		return store.Content{}, err
	}
	return contents.PutContent(ctx, key, &meter{Reader: r, ctx: ctx, service: m.service, owner: key.Owner})
}

func (m metered) OpenContent(ctx context.Context, owner, hash string) (*io.SectionReader, error) {
	contents, err := store.ContentsOf(m.Store)
	if err != nil {
		return nil, err
	}
	return contents.OpenContent(ctx, owner, hash)
}

// meterStep is how many bytes are admitted at a time.
const meterStep = 1 << 20

type meter struct {
	io.Reader
	ctx             context.Context
	service         *Service
	owner           string
	total, admitted int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.total += int64(n)
	refused := m.service.checkFileSize(m.total)
	if refused == nil && (m.total-m.admitted >= meterStep || errors.Is(err, io.EOF)) {
		refused = m.service.AdmitBytes(m.ctx, m.owner, m.total-m.admitted)
		m.admitted = m.total
	}
	if refused != nil {
		return 0, refused
	}
	return n, err
}

func (s *Service) checkFileSize(size int64) error {
	if s.FileBytes > 0 && size > s.FileBytes {
		return refusal.TooLarge.Codef("file_size", "the file has more than %d bytes, which is the limit; "+
			"split it, or ask for a higher file_bytes", s.FileBytes)
	}
	return nil
}

// AdmitFile refuses, before it is sent, a file that is known to be too large.
func (s *Service) AdmitFile(ctx context.Context, owner string, size int64) error {
	if err := s.checkFileSize(size); err != nil {
		return err
	}
	return s.AdmitBytes(ctx, owner, size)
}

// Files returns a thread's files, under the server's limits.
func (s *Service) Files(key store.Key) weft.Files {
	return weft.ThreadFiles(journal.Reader{Store: metered{s.Threads.Store, s}, Cache: s.Threads.Cache}, key)
}

// OpenContent returns a reader of one of an owner's contents.
func (s *Service) OpenContent(ctx context.Context, owner, hash string) (*io.SectionReader, error) {
	return metered{s.Threads.Store, s}.OpenContent(ctx, owner, hash)
}

// filesOf returns the files to write with a run's input: those that came in it, and on a
// branch those that its messages name and that were uploaded after the branch's start.
func (s *Service) filesOf(ctx context.Context, run *Run) (map[string]io.Reader, error) {
	files := map[string]io.Reader{}
	for name, data := range run.Files {
		files[name] = bytes.NewReader(data)
	}
	if run.From == "" {
		return files, nil
	}
	named := s.namedIn(&run.Spec)
	if len(named) == 0 {
		return files, nil
	}
	j, err := s.Threads.Open(ctx, run.Key, journal.Head, run.From)
	if err != nil {
		return nil, err
	}
	defer s.Threads.Release(j)
	from := j.Find(run.From)
	if from == nil || from == j.Root.Head.Visible() {
		return files, nil
	}
	had := from.Amended().Files()
	for _, name := range named {
		file := j.File(name)
		if file == nil || file.Top != 0 || files[name] != nil ||
			slices.ContainsFunc(had, func(f *journal.File) bool { return f.Name == name }) {
			continue
		}
		files[name], err = s.OpenContent(ctx, run.Key.Owner, file.Hash)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// namedIn returns the names of the files that the messages of a spec's input come with.
func (s *Service) namedIn(spec *Spec) (names []string) {
	var input map[string]json.RawMessage
	_ = json.Unmarshal(spec.Input, &input) // it is an object, or there is none
	for field, raw := range input {
		var messages []llm.Message
		if s.Graphs[spec.GraphID].IsConversation(field) && json.Unmarshal(raw, &messages) == nil {
			for _, m := range messages {
				names = append(names, m.Files...)
			}
		}
	}
	return names
}
