package journal

import (
	"maps"
	"slices"
	"strings"
)

// File gives a name to a content, or without a Hash takes the name away. It belongs to
// the top-level checkpoint that is the newest at its place in the log: it is a part of
// the step that follows that one, unless it is Kept.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size,omitempty"`
	Type string `json:"type,omitempty"`
	Hash string `json:"hash,omitempty"`
	// Text, if set, is the content itself, which the store's contents then lack. It is for
	// a string that the log has anyway, and so stores once.
	Text string `json:"text,omitempty"`
	// Task made the change, in the record with the Key Within if in one, and Top is
	// the top-level task that is or encloses it. An upload has none of them.
	Task   int    `json:"task,omitempty"`
	Top    int    `json:"top,omitempty"`
	Within string `json:"within,omitempty"`
	// Kept means that the checkpoint itself has the change. It stands for entries that
	// were pruned, or came with an input, and follows the checkpoint at once.
	Kept bool `json:"kept,omitempty"`
}

// fileChange is a list of changes, the newest first. Checkpoints share its tails.
type fileChange struct {
	*File
	earlier *fileChange
}

// fileSpan is a top-level checkpoint's files, and those after the step that followed.
type fileSpan struct{ own, after *fileChange }

// fileFold is the files of the newest top-level checkpoint, which may be nil, and what
// has changed since.
type fileFold struct {
	head    *Checkpoint
	current *fileChange
}

// foldFiles takes in an entry that has been applied.
func (j *Journal) foldFiles(e *Entry) {
	f := &j.files
	if c := e.Checkpoint; c != nil && c.Scope == j.Root {
		f.current = j.inheritedFiles(c)
		f.head, c.files = c, fileSpan{f.current, f.current}
	}
	if e.File == nil {
		return
	}
	f.current = &fileChange{e.File, f.current}
	if f.head == nil {
		return
	}
	f.head.files.after = f.current
	if e.File.Kept {
		f.head.files.own = f.current
	}
}

// inheritedFiles returns the files of a new checkpoint. One that goes on from the newest has
// all that was changed there, except by a task that is given up while it waits. A
// branch has its parent's own files, and the changes of those tasks that it takes over, since
// their records stand.
func (j *Journal) inheritedFiles(c *Checkpoint) *fileChange {
	f := &j.files
	switch {
	case c.Prev == nil && f.head == nil:
		return f.current
	case c.Prev == nil:
		return nil
	case c.Prev == f.head && (c.Source == Input || c.Source == Update):
		return c.Prev.filesKeeping(func(file *File) bool { return c.lists(file.Top) || !j.tasks[file.Task].heldUp() })
	case c.Prev == f.head && c.Source != Fork:
		return f.current
	}
	keepsUploads := c.Prev == f.head || slices.ContainsFunc(c.Prev.Tasks, func(t *Task) bool { return c.lists(t.ID) })
	return c.Prev.filesKeeping(func(file *File) bool { return file.Top == 0 && keepsUploads || c.lists(file.Top) })
}

// heldUp reports whether a task, which may be nil, is paused, or inside one that waits on
// its own account, as for the review of what the task has made.
func (p *Progress) heldUp() bool {
	for task := p; task != nil; task = task.Scope.Task {
		if task.Outcome == nil || task.Outcome.Pause == nil {
			continue
		}
		if task == p || slices.ContainsFunc(task.Outcome.Pause.Waits, func(w Wait) bool { return !task.AskedInside(w.ID) }) {
			return true
		}
	}
	return false
}

// AskedInside reports whether a wait that the task lists is that of a task inside it.
func (p *Progress) AskedInside(wait string) bool {
	isIt := func(w Wait) bool { return w.ID == wait }
	asks := func(pause *Pause) bool { return slices.ContainsFunc(pause.Waits, isIt) }
	for _, scope := range p.Scopes {
		for c := scope.Head; c != nil; c = c.Prev {
			if slices.ContainsFunc(c.Tasks, func(t *Task) bool { return slices.ContainsFunc(t.Progress.Pauses, asks) }) {
				return true
			}
		}
	}
	return false
}

func (c *Checkpoint) lists(task int) bool {
	return slices.ContainsFunc(c.Tasks, func(t *Task) bool { return t.ID == task })
}

// filesKeeping returns a checkpoint's files with only some of the changes of its step. Those
// are the ones that followed it, and the earlier ones of the tasks that it has taken over.
func (c *Checkpoint) filesKeeping(keep func(*File) bool) *fileChange {
	files := c.files.own
	if slices.ContainsFunc(c.Tasks, func(t *Task) bool { return t.Progress.since != c }) {
		files = nil
		for _, file := range c.files.own.since(nil) {
			if !c.lists(file.Top) || keep(file) {
				files = &fileChange{file, files}
			}
		}
	}
	for _, file := range c.files.after.since(c.files.own) {
		if keep(file) {
			files = &fileChange{file, files}
		}
	}
	return files
}

// since returns the changes that c has beyond its tail, the oldest first.
func (c *fileChange) since(tail *fileChange) []*File {
	var files []*File
	for ; c != tail && c != nil; c = c.earlier {
		files = append(files, c.File)
	}
	slices.Reverse(files)
	return files
}

func (c *fileChange) byName() map[string]*File {
	files := map[string]*File{}
	for _, file := range c.since(nil) {
		files[file.Name] = file
		if file.Hash == "" {
			delete(files, file.Name)
		}
	}
	return files
}

func (c *fileChange) list() []*File {
	return slices.SortedFunc(maps.Values(c.byName()), func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
}

// Files returns the files that the thread has now, by name.
func (j *Journal) Files() []*File { return j.files.current.list() }

// Files returns the files of a top-level checkpoint, by name.
func (c *Checkpoint) Files() []*File { return c.files.own.list() }

// File returns the file that has a name now, or nil.
func (j *Journal) File(name string) *File {
	c := j.files.current
	for c != nil && c.Name != name {
		c = c.earlier
	}
	if c == nil || c.Hash == "" {
		return nil
	}
	return c.File
}

// Text returns the content with a hash, if an entry of the newest branch holds it itself.
func (j *Journal) Text(hash string) string {
	for c := j.files.current; c != nil; c = c.earlier {
		if c.Hash == hash && c.Text != "" {
			return c.Text
		}
	}
	return ""
}

// ChangedBy reports whether the record of a task has changed a file on the newest branch.
func (j *Journal) ChangedBy(name string, task int, record string) bool {
	for c := j.files.current; c != nil; c = c.earlier {
		if c.Name == name && c.Task == task && c.Within == record {
			return true
		}
	}
	return false
}

// Contents returns the hashes of the contents that the log needs, sorted. That leaves
// out an upload that another replaced or removed before any node could see it.
func (j *Journal) Contents() []string { return contentsOf(j.Entries) }

func contentsOf(entries []*Entry) []string {
	var hashes []string
	// replaced holds the names that the uploads just after an entry change.
	var replaced map[string]bool
	for _, e := range slices.Backward(entries) {
		file := e.File
		if file == nil || !file.uploaded() {
			replaced = nil
		}
		if file == nil || replaced[file.Name] {
			continue
		}
		if file.Hash != "" && file.Text == "" {
			hashes = append(hashes, file.Hash)
		}
		if file.uploaded() {
			if replaced == nil {
				replaced = map[string]bool{}
			}
			replaced[file.Name] = true
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func (f *File) uploaded() bool { return f.Top == 0 && !f.Kept }

// addFiles gives the pruned journal what an entry of the whole one means for its files.
// It is called with each entry, once that has been kept or dropped.
func (p *pruner) addFiles(e *Entry) error {
	c := e.Checkpoint
	switch {
	case c != nil && c.Scope.Task == nil:
		p.anchor = c
	case e.File != nil && !e.File.Kept && p.kept[p.anchor]:
		return p.add(e)
	default:
		return nil
	}
	if !p.kept[c] {
		return nil
	}
	have := p.into.files.current.byName()
	var changes []File
	for _, file := range c.Files() {
		if had := have[file.Name]; had == nil || had.Hash != file.Hash || had.Type != file.Type {
			changes = append(changes, *file)
		}
		delete(have, file.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(have)) {
		changes = append(changes, File{Name: name})
	}
	for _, file := range changes {
		file.Kept = true
		if err := p.add(&Entry{At: e.At, File: &file}); err != nil {
			return err
		}
	}
	return nil
}

// Latest returns the files that some changes leave, by name.
func Latest(changes []*File) []*File {
	var all *fileChange
	for _, file := range changes {
		all = &fileChange{file, all}
	}
	return all.list()
}

// Undoing returns the changes that take back what a task, and those inside it, did to the
// files that nothing has changed since. counts picks the task's records that are meant.
func (j *Journal) Undoing(task int, counts func(record string) bool) []File {
	byTask := func(f *File) bool {
		p, record := j.tasks[f.Task], f.Within
		for p != nil && p.ID != task && p.Scope.Task != nil {
			p, record = p.Scope.Task, p.Scope.Nest.Within
		}
		return p != nil && p.ID == task && counts(record)
	}
	changes := j.files.current.since(nil)
	before, last := map[string]File{}, map[string]*File{}
	for _, file := range changes {
		last[file.Name] = file
		if !byTask(file) {
			before[file.Name] = *file
		}
	}
	var undoing []File
	for _, file := range changes {
		if last[file.Name] == file && byTask(file) {
			back := before[file.Name]
			back.Name, back.Top, back.Within, back.Kept = file.Name, file.Top, "", false
			undoing = append(undoing, back)
		}
	}
	return undoing
}
