package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
	"github.com/weft/weft/tool"
)

// factsLabel is the namespace of the long-term store that holds facts.
const factsLabel = "facts"

// factsPage is how many facts are read at a time, and factsShown how many are
// offered to a model whose quote fits none.
const (
	factsPage  = 1000
	factsShown = 5
)

// fact is the value of an item.
type fact struct {
	Fact string `json:"fact"`
}

// textOf returns an item's fact. An item of another shape shows as its JSON.
func textOf(item store.Item) string {
	f := fact{string(item.Value)}
	_ = json.Unmarshal(item.Value, &f)
	return f.Fact
}

// Remember returns the tool remember, which keeps, corrects and forgets facts for
// the thread's owner, across threads. Facts are the items of the namespace
// ["facts"], with the value {"fact": text}.
//
// The model names an old fact by quoting it, which it may do loosely. If the quote
// could mean something else, nothing is removed, and the model is shown the
// nearest facts to choose from.
func Remember() *tool.Tool {
	type args struct {
		Fact     string `json:"fact,omitempty" jsonschema:"a new fact, such as: The user lives in Chengdu"`
		Replaces string `json:"replaces,omitempty" jsonschema:"an old fact to forget"`
	}
	t := tool.New("remember", "Keep, correct or forget a lasting fact about the user.",
		func(ctx context.Context, a args) (string, error) {
			items, err := weft.Items(ctx)
			if err != nil {
				return "", err
			}
			return remember(ctx, items, strings.TrimSpace(a.Fact), strings.TrimSpace(a.Replaces))
		})
	t.ReadOnly = true
	t.Source = tool.Composed
	return t
}

// remember keeps text, and then forgets the fact that quote names. Either may be empty.
func remember(ctx context.Context, items store.Items, text, quote string) (string, error) {
	if text == "" && quote == "" {
		return "", errors.New("give a new fact, or in replaces an old one to forget")
	}
	known, err := allFacts(ctx, items)
	if err != nil {
		return "", storeFailure(err)
	}
	var lines []string
	if text != "" {
		if err := items.Put(ctx, []string{factsLabel}, keyFor(text, known), fact{text}, nil); err != nil {
			return "", storeFailure(err)
		}
		lines = append(lines, "Remembered.")
	}
	if quote == "" || quote == text {
		return lines[0], nil
	}
	known = slices.DeleteFunc(known, func(item store.Item) bool { return textOf(item) == text })
	old := quotedFacts(known, quote, text)
	for _, item := range old {
		if err := items.Delete(ctx, item.Namespace, item.Key); err != nil {
			return "", storeFailure(err)
		}
		lines = append(lines, "Forgot: "+textOf(item))
	}
	if len(old) == 0 {
		lines = append(lines, noSuchFact(known, quote, text))
	}
	return strings.Join(lines, "\n"), nil
}

// allFacts returns the owner's facts, the newest first.
func allFacts(ctx context.Context, items store.Items) ([]store.Item, error) {
	var all []store.Item
	for {
		page, err := items.Search(ctx, store.ItemQuery{Prefix: []string{factsLabel}, Limit: factsPage, Offset: len(all)})
		all = append(all, page...)
		if err != nil || len(page) < factsPage {
			return all, err
		}
	}
}

// keyFor returns the key for a fact, so that the same fact twice is one item. It is
// the text's hash, unless the owner has since written another fact under that.
func keyFor(text string, known []store.Item) string {
	taken := map[string]bool{}
	for _, item := range known {
		if textOf(item) == text {
			return item.Key
		}
		taken[item.Key] = true
	}
	for sum := sha256.Sum256([]byte(text)); ; sum = sha256.Sum256(sum[:]) {
		if key := hex.EncodeToString(sum[:8]); !taken[key] {
			return key
		}
	}
}

// noSuchFact tells the model that its quote fits no fact, and which it may have meant.
func noSuchFact(known []store.Item, quote, replacement string) string {
	near := nearFacts(known, quote+" "+replacement)
	if len(near) == 0 && replacement == "" {
		near = known
	}
	message := "Nothing was forgotten, as no fact reads so."
	if len(near) > 0 {
		message += " If you meant one of these, call again with its text in replaces:"
	}
	for _, item := range near[:min(len(near), factsShown)] {
		message += "\n- " + textOf(item)
	}
	return message
}

// storeFailure makes an error of the store fail the run, unless the store only
// refused what the model wrote.
func storeFailure(err error) error {
	if err == nil || errors.Is(err, store.ErrInvalid) {
		return err
	}
	return fmt.Errorf("agent: %w: %w", weft.ErrStore, err)
}

// Recall returns the tool recall, which searches what [Remember] has kept for the
// thread's owner. If nothing matches, it gives the newest facts.
func Recall() *tool.Tool {
	type args struct {
		Query string `json:"query,omitempty" jsonschema:"what to look for; leave it out for the newest facts"`
	}
	t := tool.New("recall", "Look up facts about the user from earlier conversations.",
		func(ctx context.Context, a args) (string, error) {
			items, err := weft.Items(ctx)
			if err != nil {
				return "", err
			}
			found, err := items.Search(ctx, store.ItemQuery{Prefix: []string{factsLabel}, Text: a.Query})
			var lines []string
			if err == nil && len(found) == 0 && a.Query != "" {
				lines = append(lines, "No fact has those words. The newest are:")
				found, err = items.Search(ctx, store.ItemQuery{Prefix: []string{factsLabel}})
			}
			if err != nil || len(found) == 0 {
				return "Nothing is remembered yet.", storeFailure(err)
			}
			for _, item := range found {
				lines = append(lines, "- "+textOf(item)+" ("+item.Updated.UTC().Format(time.DateOnly)+")")
			}
			return strings.Join(lines, "\n"), nil
		})
	t.ReadOnly = true
	t.Source = tool.Composed
	return t
}
