package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/tool"
)

const writeTodos = "write_todos"

// Todo is a step on an agent's to-do list.
type Todo struct {
	// Content says what is to be done.
	Content string `json:"content"`
	// Status is "pending", "in_progress" or "completed".
	Status string `json:"status"`
}

// todoList is the arguments of write_todos, and the artifact of its result.
type todoList struct {
	Todos []Todo `json:"todos"`
}

const todosSchema = `{"type":"object","properties":{"todos":{"type":"array","maxItems":50,"items":{"type":"object",` +
	`"properties":{"content":{"type":"string","minLength":1,"maxLength":300},` +
	`"status":{"type":"string","enum":["pending","in_progress","completed"]}},"required":["content","status"]}}},` +
	`"required":["todos"]}`

// WriteTodos returns the tool write_todos, with which a model keeps a to-do list. Chat and the
// CLI show the list, and it outlasts a summary. It is kept in the tool's results, so it needs
// no field of the state; [Todos] reads it.
func WriteTodos() *tool.Tool {
	description := "Set your to-do list, which the user sees. Use it only for a task of several steps. " +
		"Give the whole list each time, in the user's language, and update it as you start and finish steps."
	t := tool.New(writeTodos, description, func(_ context.Context, list todoList) (tool.Result, error) {
		marks := map[string]string{"pending": " ", "in_progress": ">", "completed": "x"}
		lines := []string{"To-do list:"}
		for _, todo := range list.Todos {
			lines = append(lines, fmt.Sprintf("[%s] %s", marks[todo.Status], strings.Join(strings.Fields(todo.Content), " ")))
		}
		return tool.Result{Content: strings.Join(lines, "\n"), Artifact: list}, nil
	})
	t.Schema, t.Logic, t.Source = json.RawMessage(todosSchema), true, tool.Composed
	return t
}

// Todos returns the latest to-do list in a conversation, and whether it has one.
func Todos(messages []llm.Message) ([]Todo, bool) {
	for _, m := range slices.Backward(messages) {
		var list todoList
		if m.Role == llm.RoleTool && m.Name == writeTodos && json.Unmarshal(m.Artifact, &list) == nil && list.Todos != nil {
			return list.Todos, true
		}
	}
	return nil, false
}
