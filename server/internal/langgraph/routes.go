// Package langgraph is the adapter for the LangGraph Server API, with both of its
// streaming protocols. What exists only for a quirk of its clients is in quirks.go.
package langgraph

import (
	"github.com/weft/weft/server/internal/conversation"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/server/internal/runs"
)

// Version is the version of the LangGraph Server API that the routes follow.
const Version = "1.7.0"

type object = httpx.Object

// request is one request of a verified user.
type request struct {
	*httpx.Request
	*conversation.Client
	// mergeApprovals is the server's setting.
	mergeApprovals bool
}

// Each resource has its handlers on a type of its own.
type (
	assistantRoutes struct{ *request }
	threadRoutes    struct{ *request }
	stateRoutes     struct{ *request }
	runRoutes       struct{ *request }
	streamRoutes    struct{ *request }
	commandRoutes   struct{ *request }
	cronRoutes      struct{ *request }
	itemRoutes      struct{ *request }
)

// thread returns the user's thread that the path names.
func (q *request) thread() (*runs.Thread, error) { return q.Thread(q.Ctx, q.Path("thread_id")) }

// run returns the user's run that the path names.
func (q *request) run() (*runs.Run, error) {
	return q.Runs.Run(q.Ctx, q.Key(q.Path("thread_id")), q.Path("run_id"))
}

// Routes returns the adapter's routes.
func Routes(s *conversation.Service, mergeApprovals bool) (table httpx.Table) {
	const thread, run, assistant = "/threads/{thread_id}", "/threads/{thread_id}/runs/{run_id}", "/assistants/{assistant_id}"
	const user, empty, waits, streams = httpx.User, httpx.Empty, httpx.Waits, httpx.Streams
	const searches, stores = httpx.Searches, httpx.Stores
	bind := func(r *httpx.Request) *request { return &request{r, s.For(r.User), mergeApprovals} }

	addAssistant := httpx.Adder(&table, func(r *httpx.Request) assistantRoutes { return assistantRoutes{bind(r)} })
	addAssistant("POST /assistants", stores, assistantRoutes.createAssistant, assistantBody{}, "", "Create an assistant")
	addAssistant("POST /assistants/search", searches, assistantRoutes.searchAssistants, assistantSearch{}, "", "Search assistants")
	addAssistant("POST /assistants/count", searches, assistantRoutes.countAssistants, assistantSearch{}, "", "Count assistants")
	addAssistant("GET "+assistant, user, assistantRoutes.getAssistant, nil, "", "Get an assistant")
	addAssistant("PATCH "+assistant, stores, assistantRoutes.patchAssistant, assistantBody{}, "", "Add a version to an assistant")
	addAssistant("DELETE "+assistant, empty, assistantRoutes.deleteAssistant, nil, "delete_threads", "Delete an assistant and its crons")
	addAssistant("POST "+assistant+"/versions", searches, assistantRoutes.listVersions, versionSearch{}, "", "List an assistant's versions")
	addAssistant("POST "+assistant+"/latest", user, assistantRoutes.setVersion, versionBody{}, "", "Make a version the current one")
	addAssistant("GET "+assistant+"/graph", user, assistantRoutes.drawGraph, nil, "xray", "Get the nodes and edges")
	addAssistant("GET "+assistant+"/schemas", user, assistantRoutes.schemas, nil, "", "Get the JSON Schemas")
	addAssistant("GET "+assistant+"/subgraphs", user, assistantRoutes.subgraphs, nil, "recurse", "Get the schemas of the subgraphs")
	addAssistant("GET "+assistant+"/subgraphs/{namespace}", user, assistantRoutes.subgraphs, nil, "recurse", "Get the schemas of one subgraph")

	addThread := httpx.Adder(&table, func(r *httpx.Request) threadRoutes { return threadRoutes{bind(r)} })
	addThread("POST /threads", stores, threadRoutes.createThread, threadBody{}, "", "Create a thread")
	addThread("POST /threads/search", searches, threadRoutes.searchThreads, threadSearch{}, "", "Search threads")
	addThread("POST /threads/count", searches, threadRoutes.countThreads, threadSearch{}, "", "Count threads")
	addThread("POST /threads/prune", user, threadRoutes.pruneThreads, pruneBody{}, "", "Delete threads, or their history")
	addThread("GET "+thread, user, threadRoutes.getThread, nil, "", "Get a thread")
	addThread("PATCH "+thread, stores, threadRoutes.patchThread, threadPatch{}, "", "Change a thread's metadata")
	addThread("DELETE "+thread, empty, threadRoutes.deleteThread, nil, "", "Delete a thread")
	addThread("POST "+thread+"/copy", user, threadRoutes.copyThread, nil, "", "Copy a thread")

	addState := httpx.Adder(&table, func(r *httpx.Request) stateRoutes { return stateRoutes{bind(r)} })
	addState("GET "+thread+"/state", user, stateRoutes.getState, nil, "subgraphs", "Get the newest state")
	addState("GET "+thread+"/state/{checkpoint_id}", user, stateRoutes.getState, nil, "subgraphs", "Get the state at a checkpoint")
	addState("POST "+thread+"/state/checkpoint", searches, stateRoutes.getStateAt, stateQuery{}, "", "Get the state at a checkpoint")
	addState("POST "+thread+"/state", stores, stateRoutes.updateState, stateUpdate{}, "", "Edit the state (developers)")
	addState("GET "+thread+"/history", user, stateRoutes.getHistory, nil, "limit before", "List checkpoints, the newest first")
	addState("POST "+thread+"/history", searches, stateRoutes.searchHistory, historyQuery{}, "", "List checkpoints, the newest first")

	addRun := httpx.Adder(&table, func(r *httpx.Request) runRoutes { return runRoutes{bind(r)} })
	addRun("POST "+thread+"/runs", user, runRoutes.createRun, runBody{}, "", "Start a run")
	addRun("POST "+thread+"/runs/wait", waits, runRoutes.waitRun, runBody{}, "", "Start a run, and wait for its output")
	addRun("POST /runs", user, runRoutes.createRun, runBody{}, "", "Start a run on a throwaway thread")
	addRun("POST /runs/wait", waits, runRoutes.waitRun, runBody{}, "", "Start such a run, and wait for its output")
	addRun("POST /runs/batch", user, runRoutes.batchRuns, []runBody{}, "", "Start several such runs")
	addRun("POST /runs/cancel", empty, runRoutes.cancelRuns, cancelBody{}, "action", "Cancel several runs")
	addRun("GET "+thread+"/runs", user, runRoutes.listRuns, nil, "limit offset status select", "List a thread's runs")
	addRun("GET "+run, user, runRoutes.getRun, nil, "", "Get a run")
	addRun("DELETE "+run, empty, runRoutes.deleteRun, nil, "", "Delete a run that has ended")
	addRun("GET "+run+"/join", waits, runRoutes.joinRun, nil, "cancel_on_disconnect", "Wait for a run's output")
	addRun("POST "+run+"/cancel", empty, runRoutes.cancelRun, nil, "wait action", "Cancel a run (202 without wait)")

	addStream := httpx.Adder(&table, func(r *httpx.Request) streamRoutes { return streamRoutes{bind(r)} })
	addStream("GET "+thread+"/stream", streams, streamRoutes.streamThread, nil, "stream_modes", "Follow all of a thread's runs")
	addStream("POST "+thread+"/stream/events", streams, streamRoutes.streamEvents, subscription{}, "", "Follow the events of the thread protocol")
	addStream("POST "+thread+"/runs/stream", streams, streamRoutes.streamRun, runBody{}, "", "Start a run, and stream it")
	addStream("POST /runs/stream", streams, streamRoutes.streamRun, runBody{}, "", "Start such a run, and stream it")
	addStream("GET "+run+"/stream", streams, streamRoutes.joinStream, nil, "stream_mode cancel_on_disconnect", "Stream a run, after Last-Event-ID")

	addCommand := httpx.Adder(&table, func(r *httpx.Request) commandRoutes { return commandRoutes{bind(r)} })
	addCommand("POST "+thread+"/commands", user, commandRoutes.command, commandBody{}, "", "Send a command of the thread protocol")

	addCron := httpx.Adder(&table, func(r *httpx.Request) cronRoutes { return cronRoutes{bind(r)} })
	addCron("POST /runs/crons", user, cronRoutes.createCron, cronBody{}, "", "Schedule runs on new threads")
	addCron("POST "+thread+"/runs/crons", user, cronRoutes.createCron, cronBody{}, "", "Schedule runs on a thread")
	addCron("POST /runs/crons/search", searches, cronRoutes.searchCrons, cronSearch{}, "", "Search crons")
	addCron("POST /runs/crons/count", searches, cronRoutes.countCrons, cronSearch{}, "", "Count crons")
	addCron("GET /runs/crons/{cron_id}", user, cronRoutes.getCron, nil, "", "Get a cron")
	addCron("PATCH /runs/crons/{cron_id}", user, cronRoutes.patchCron, cronBody{}, "", "Change a cron")
	addCron("DELETE /runs/crons/{cron_id}", empty, cronRoutes.deleteCron, nil, "", "Delete a cron")

	addItem := httpx.Adder(&table, func(r *httpx.Request) itemRoutes { return itemRoutes{bind(r)} })
	addItem("PUT /store/items", empty|stores, itemRoutes.putItem, itemBody{}, "", "Store an item")
	addItem("GET /store/items", user, itemRoutes.getItem, nil, "namespace key", "Get an item, or null")
	addItem("DELETE /store/items", empty, itemRoutes.deleteItem, itemBody{}, "", "Delete an item")
	addItem("POST /store/items/search", searches, itemRoutes.searchItems, itemSearch{}, "", "Search items")
	addItem("POST /store/namespaces", searches, itemRoutes.listNamespaces, namespaceSearch{}, "", "List namespaces")
	return table
}
