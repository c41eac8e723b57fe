package weft_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

type folder = map[string]string

func putFile(t *testing.T, files weft.Files, name, content string) weft.File {
	t.Helper()
	file, err := files.Write(t.Context(), name, strings.NewReader(content))
	ok(t, err)
	return file
}

func readFolder(ctx Ctx, files weft.Files) (folder, error) {
	list, err := files.List(ctx)
	all := folder{}
	for _, file := range list {
		r, err := files.Open(ctx, file.Name)
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		all[file.Name] = string(content)
	}
	return all, err
}

func wantFolder(t *testing.T, when string, files weft.Files, want folder) {
	t.Helper()
	got, err := readFolder(t.Context(), files)
	if err != nil || !maps.Equal(got, want) {
		t.Fatalf("%s: the files are %v (%v), want %v", when, got, err, want)
	}
}

// saveText writes the file that the state's text describes as name=content, or removes one.
func saveText(ctx Ctx, s State) (Cmd, error) {
	name, content, writes := strings.Cut(s.Text, "=")
	if name == "" {
		return nil, nil
	}
	if !writes {
		return nil, weft.FilesOf(ctx).Remove(ctx, name)
	}
	_, err := weft.FilesOf(ctx).Write(ctx, name, strings.NewReader(content))
	return nil, err
}

// Whatever is done to a thread, each turn's checkpoint has the files that it had then.
func TestFilesFollowTheHistory(t *testing.T) {
	g := around("inner", compile(t, chain(saveText)))
	for seed := range uint64(5) {
		random, s, ctx := rand.New(rand.NewPCG(seed, 0)), store.NewMemory(), t.Context()
		thread := compile(t, g).Thread(s, key)
		now, at, ids := folder{}, map[string]folder{}, []string{}
		for step := range 40 {
			name, content := string(rune('a'+random.IntN(3))), fmt.Sprint(random.IntN(6))
			_, exists := now[name]
			action := random.IntN(9)
			switch {
			case action == 0:
				putFile(t, thread.Files(), name, content)
				now[name] = content
			case action == 1 && exists:
				ok(t, thread.Files().Remove(ctx, name))
				delete(now, name)
			case action == 2 && len(ids) > 0:
				if _, err := weft.Prune(ctx, s, thread.Key(), weft.PruneOptions{Keep: 1 + random.IntN(8)}); err != nil {
					t.Fatal(err)
				}
			case action == 3 && len(ids) > 0:
				copied := weft.Key{Owner: key.Owner, ID: fmt.Sprint(step)}
				ok(t, errors.Join(weft.Copy(ctx, s, thread.Key(), copied.ID), s.Delete(ctx, thread.Key())))
				thread = compile(t, g).Thread(s, copied)
			default:
				var opts weft.RunOptions
				if action < 6 && len(ids) > 1 {
					from := ids[random.IntN(len(ids)-1)]
					if _, err := thread.StateAt(ctx, from); err == nil { // unless it was pruned
						opts.From, now = from, maps.Clone(at[from])
					}
				}
				order := name + "=" + content
				if _, exists := now[name]; exists && action == 8 {
					order = name
					delete(now, name)
				} else {
					now[name] = content
				}
				bulk := data.Set(strings.Repeat(fmt.Sprint(step), 30_000)) // brings on snapshots
				id := run(t, thread, weft.Update(text.Set(order), bulk), &opts).CheckpointID
				at[id], ids = maps.Clone(now), append(ids, id)
			}
			when := fmt.Sprintf("seed %d, step %d, action %d", seed, step, action)
			wantFolder(t, when+", cached", thread.Files(), now)
			wantFolder(t, when+", read afresh", weft.ThreadFiles(s, thread.Key()), now)
		}
	}
}

func TestAnUploadNeitherDisplacesARunNorSpoilsItsSnapshot(t *testing.T) {
	s, want := store.NewMemory(), folder{}
	upload := func(ctx Ctx, _ State) (Cmd, error) {
		seen, err := readFolder(ctx, weft.FilesOf(ctx))
		if err != nil || !maps.Equal(seen, want) {
			t.Errorf("the node sees %v (%v), want %v", seen, err, want)
		}
		name := fmt.Sprint("upload-with-a-name-that-is-long-enough-to-share-", len(want))
		want[name] = putFile(t, weft.ThreadFiles(s, key), name, name).Name
		return weft.Update(text.Set(name), data.Set(strings.Repeat(name, 1000))), nil
	}
	thread := compile(t, chain(upload, upload)).Thread(s, key)
	for i := range 12 {
		if i%3 == 2 { // This one's end is not raced, so it has a snapshot.
			run(t, compile(t, chain(say("quiet"))).Thread(s, key), weft.Update(), nil)
		}
		last := run(t, thread, weft.Update(), nil).Values().Text
		fresh := compile(t, chain(upload, upload)).Thread(s, key)
		if state, err := fresh.State(t.Context()); err != nil || state.Values.Text != last {
			t.Fatalf("turn %d reads back with an error, or another text: %v", i, err)
		}
		wantFolder(t, "from the snapshot", fresh.Files(), want)
		if _, err := fresh.History(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		wantFolder(t, "from the whole log", fresh.Files(), want)
	}
}

func TestAFileFromARecordAndAnUploadOutlastAPause(t *testing.T) {
	var calls atomic.Int64
	g := chain(func(ctx Ctx, s State) (Cmd, error) {
		_, err := weft.Record(ctx, "draw", nil, func(ctx Ctx) (weft.File, error) {
			return weft.FilesOf(ctx).Write(ctx, fmt.Sprint("chart", calls.Add(1)), strings.NewReader("bars"))
		})
		if err != nil {
			return nil, err
		}
		return ask("ok?")(ctx, s)
	})
	s := store.NewMemory()
	paused := run(t, compile(t, g).Thread(s, key), weft.Update(), nil)
	thread := compile(t, g).Thread(s, key)
	putFile(t, thread.Files(), "notes", "late")
	state, err := thread.State(t.Context())
	if stored, _ := s.Thread(t.Context(), key); err != nil || len(state.Interrupts) != 1 || stored.Status != store.Interrupted {
		t.Fatalf("after an upload the thread is %s, with %+v (%v)", stored.Status, state, err)
	}
	run(t, thread, weft.Resume("yes"), nil)
	wantFolder(t, "after the answer", thread.Files(), folder{"chart1": "bars", "notes": "late"})
	run(t, thread, nil, &weft.RunOptions{From: paused.CheckpointID})
	wantFolder(t, "when the step runs afresh", thread.Files(), folder{"chart2": "bars"})
}

func TestATaskThatIsGivenUpWhileItWaitsLeavesNoFile(t *testing.T) {
	thread := open(t, chain(func(ctx Ctx, s State) (Cmd, error) {
		if _, err := saveText(ctx, s); err != nil {
			return nil, err
		}
		return ask("ok?")(ctx, s)
	}), store.NewMemory())
	run(t, thread, weft.Update(text.Set("first=1")), nil)
	_, err := thread.UpdateState(t.Context(), weft.Update(count.Add(1)), nil)
	ok(t, err)
	wantFolder(t, "after an update that keeps the task", thread.Files(), folder{"first": "1"})
	run(t, thread, weft.Resume("yes"), nil)
	run(t, thread, weft.Update(text.Set("second=2")), nil)
	run(t, thread, weft.Update(text.Set("")), nil)
	wantFolder(t, "after a new input", thread.Files(), folder{"first": "1"})
	run(t, thread, weft.Update(text.Set("third=3")), nil)
	for range 2 {
		_, err = thread.UpdateState(t.Context(), weft.Update(count.Add(1)), nil)
		ok(t, err)
	}
	wantFolder(t, "after two updates", thread.Files(), folder{"first": "1", "third": "3"})
	run(t, thread, weft.Update(text.Set("")), nil)
	wantFolder(t, "after updates and a new input", thread.Files(), folder{"first": "1"})
}

func TestAnUploadThatNothingSawTakesItsBytesAlong(t *testing.T) {
	s := store.NewMemory()
	thread := compile(t, chain(say("a"))).Thread(s, key)
	seen := putFile(t, thread.Files(), "a", "seen")
	run(t, thread, weft.Update(), nil)
	unseen := putFile(t, thread.Files(), "a", "unseen")
	putFile(t, thread.Files(), "a", "seen")
	ok(t, thread.Files().Remove(t.Context(), "a"))
	if _, err := s.OpenContent(t.Context(), key.Owner, unseen.Hash); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the replaced upload: %v", err)
	}
	if _, err := s.OpenContent(t.Context(), key.Owner, seen.Hash); err != nil {
		t.Errorf("the one in the history: %v", err)
	}
	if err := weft.Copy(t.Context(), s, key, "copy"); err != nil {
		t.Error(err)
	}
}

func TestARunWithoutAThreadKeepsFilesInMemory(t *testing.T) {
	shout := func(ctx Ctx, _ State) (Cmd, error) {
		in, err := weft.FilesOf(ctx).Text(ctx, "in.txt")
		return weft.Update(text.Set("out.txt=" + strings.ToUpper(in))), err
	}
	app := compile(t, chain(shout, saveText))
	attached := func() *weft.RunOptions {
		return &weft.RunOptions{Files: map[string]io.Reader{"in.txt": strings.NewReader("hi")}}
	}
	result, err := app.Invoke(t.Context(), weft.Update(), attached())
	ok(t, err)
	want := folder{"in.txt": "hi", "out.txt": "HI"}
	wantFolder(t, "in memory", result.Files(), want)
	wantFolder(t, "on a thread", run(t, app.Thread(store.NewMemory(), key), weft.Update(), attached()).Files(), want)
}

func TestFilesAreAttachedEvenIfNothingIsLeftToRun(t *testing.T) {
	thread := open(t, chain(say("a")), store.NewMemory())
	run(t, thread, weft.Update(), nil)
	result := run(t, thread, nil, &weft.RunOptions{Files: map[string]io.Reader{"a": strings.NewReader("1")}})
	wantFolder(t, "after the run", result.Files(), folder{"a": "1"})
	equal(t, result.Values().Log, list("a"))
}

func TestAnUploadMayComeBeforeAThreadsFirstSave(t *testing.T) {
	s := store.NewMemory()
	thread := open(t, chain(func(Ctx, State) (Cmd, error) {
		putFile(t, weft.ThreadFiles(s, key), "early", "1")
		return weft.Update(text.Set("ran")), nil
	}), s)
	run(t, thread, weft.Update(), &weft.RunOptions{Durability: weft.Exit})
	wantFolder(t, "read afresh", weft.ThreadFiles(s, key), folder{"early": "1"})
	equal(t, stateOf(t, open(t, chain(say("a")), s)).Values.Text, "ran")
}

func TestFilesRefuseWhatTheyCannotDo(t *testing.T) {
	ctx, s := t.Context(), store.NewMemory()
	write := func(files weft.Files, name string) error {
		_, err := files.Write(ctx, name, strings.NewReader("x"))
		return err
	}
	files := weft.ThreadFiles(s, key)
	for what, c := range map[string][2]error{
		"a name outside the folder": {write(files, "../a"), store.ErrInvalid},
		"removing nothing":          {files.Remove(ctx, "a"), store.ErrNotFound},
		"outside a node":            {write(weft.FilesOf(ctx), "a"), weft.ErrNoThread},
		"a store without contents":  {write(weft.ThreadFiles(struct{ store.Store }{s}, key), "a"), errors.ErrUnsupported},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("%s: got %v, want %v", what, c[0], c[1])
		}
	}
	if _, err := s.Thread(ctx, key); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a refusal made the thread: %v", err)
	}
}
