package weft_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

// Essay is the state of the examples: a struct, with a handle for each field.
type Essay struct {
	Topic string   `json:"topic"`
	Lines []string `json:"lines"`
}

var (
	topic = weft.Value(func(s *Essay) *string { return &s.Topic })
	lines = weft.List(func(s *Essay) *[]string { return &s.Lines })
)

func write(_ context.Context, s Essay) (*weft.Command, error) {
	return weft.Update(lines.Append(fmt.Sprint(s.Topic, " ", len(s.Lines)+1))), nil
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example() {
	g := weft.New(topic, lines)
	g.Node("write", write)
	g.Edge(weft.Start, "write")
	g.Route("write", func(_ context.Context, s Essay) (*weft.Command, error) {
		if len(s.Lines) < 3 {
			return weft.Goto("write"), nil
		}
		return weft.Goto(weft.End), nil
	}, "write")
	app := must(g.Compile())

	result := must(app.Invoke(context.Background(), weft.Update(topic.Set("北京")), nil))
	fmt.Println(strings.Join(result.Values().Lines, ", "))
	// Output: 北京 1, 北京 2, 北京 3
}

func ExampleAddReceiver() {
	g := weft.New(topic, lines)
	shout := weft.AddReceiver(g, "shout", func(_ context.Context, word string) (*weft.Command, error) {
		return weft.Update(lines.Append(strings.ToUpper(word))), nil
	})
	g.Route(weft.Start, func(_ context.Context, s Essay) (*weft.Command, error) {
		return shout.Send(strings.Fields(s.Topic)...), nil
	}, "shout")

	result := must(must(g.Compile()).Invoke(context.Background(), weft.Update(topic.Set("warp and weft")), nil))
	fmt.Println(result.Values().Lines)
	// Output: [WARP AND WEFT]
}

func ExampleGraph_Subgraph() {
	inner := weft.New(topic, lines)
	inner.Node("write", write)
	inner.Edge(weft.Start, "write")

	g := weft.New(topic, lines)
	g.Subgraph("writer", must(inner.Compile()))
	g.Edge(weft.Start, "writer")

	input := weft.Update(topic.Set("tea"), lines.Append("title"))
	fmt.Printf("%q\n", must(must(g.Compile()).Invoke(context.Background(), input, nil)).Values().Lines)
	// Output: ["title" "tea 2"]
}

func ExampleApp_Stream() {
	g := weft.New(topic, lines)
	g.Node("first", write)
	g.Node("second", write)
	g.Edge(weft.Start, "first")
	g.Edge("first", "second")

	opts := &weft.RunOptions{Events: weft.EventUpdate}
	for event, err := range must(g.Compile()).Stream(context.Background(), weft.Update(topic.Set("tea")), opts) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Kind == weft.EventEnd:
			fmt.Println(event.Result.Status)
		default:
			fmt.Println(event.Node, lines.Appended(event.Update))
		}
	}
	// Output:
	// first [tea 1]
	// second [tea 2]
	// done
}

func ExampleThread_History() {
	ctx := context.Background()
	g := weft.New(topic, lines)
	g.Node("write", write)
	g.Edge(weft.Start, "write")
	thread := must(g.Compile()).Thread(store.NewMemory(), weft.Key{Owner: "alice", ID: "essay"})
	must(thread.Invoke(ctx, weft.Update(topic.Set("tea")), nil))
	fmt.Println(must(thread.Invoke(ctx, weft.Update(), nil)).Values().Lines)

	// Go back to just before the last step, change the topic, and run on.
	before := must(thread.History(ctx, nil))[1]
	must(thread.UpdateState(ctx, weft.Update(topic.Set("rice")), &weft.UpdateOptions{From: before.ID}))
	fmt.Println(must(thread.Invoke(ctx, nil, nil)).Values().Lines)
	// Output:
	// [tea 1 tea 2]
	// [tea 1 rice 2]
}

// The node starts again when the answer comes, but its record does not.
func ExampleInterrupt() {
	ctx := context.Background()
	g := weft.New(topic, lines)
	g.Node("review", func(ctx context.Context, s Essay) (*weft.Command, error) {
		draft, err := weft.Record(ctx, "draft", s.Topic, func(context.Context) (string, error) {
			fmt.Println("drafting")
			return "On " + s.Topic, nil
		})
		if err != nil {
			return nil, err
		}
		approved, err := weft.Interrupt[bool](ctx, draft)
		if err != nil || !approved {
			return nil, err
		}
		return weft.Update(lines.Append(draft)), nil
	})
	g.Edge(weft.Start, "review")
	thread := must(g.Compile()).Thread(store.NewMemory(), weft.Key{Owner: "alice", ID: "essay"})

	result := must(thread.Invoke(ctx, weft.Update(topic.Set("tea")), nil))
	fmt.Println(result.Status, string(result.Interrupts[0].Value))
	result = must(thread.Invoke(ctx, weft.Resume(true), nil))
	fmt.Println(result.Status, result.Values().Lines)
	// Output:
	// drafting
	// interrupted "On tea"
	// done [On tea]
}
