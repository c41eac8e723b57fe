package config

import (
	"time"
)

// document is weft.yaml. Its tags drive the decoder and the JSON Schema alike;
// package strictyaml describes them.
type document struct {
	Model        string                  `yaml:"model" doc:"The default model: provider:name, a name from models, or demo."`
	Models       map[string]modelSpec    `yaml:"models" doc:"Models with their settings, under names of your choice."`
	Embedding    string                  `yaml:"embedding" doc:"The model that lets search_docs and long-term memory search by meaning: provider:name, or a name from models."`
	Prices       string                  `yaml:"prices" is:"path" doc:"A file of prices and limits, which comes before the built-in list."`
	Tools        toolsSpec               `yaml:"tools" doc:"Settings of the built-in tools."`
	Endpoints    map[string]endpointSpec `yaml:"endpoints" doc:"Your own HTTP endpoints as tools, by the tool's name."`
	MCPServers   map[string]mcpSpec      `yaml:"mcp_servers" doc:"MCP servers. Naming one in an agent's tools gives it the server's tools."`
	Agents       map[string]agentSpec    `yaml:"agents" doc:"Your agents. Under a built-in agent's name, give only what is to change."`
	DefaultAgent string                  `yaml:"default_agent" doc:"The agent that runs when none is named. The default is assistant."`
	Server       Server                  `yaml:"server" doc:"The settings of weft serve."`
}

type modelSpec struct {
	Model             string            `yaml:"model" is:"required,short" doc:"provider:name, or demo."`
	APIKey            string            `yaml:"api_key" doc:"The key, usually as ${NAME}. The default is the provider's usual variable."`
	BaseURL           string            `yaml:"base_url" doc:"Replaces the provider's address."`
	API               string            `yaml:"api" enum:"chat,responses" doc:"Which of OpenAI's APIs to speak."`
	Deployment        string            `yaml:"deployment" doc:"Sent in place of the model's name, such as a deployment at Azure."`
	Temperature       *float64          `yaml:"temperature" is:"zero" doc:"Left out, the provider's default holds."`
	MaxTokens         int               `yaml:"max_tokens" doc:"The most tokens of one reply. For a whole turn, see an agent's budget."`
	Reasoning         string            `yaml:"reasoning" enum:"none,minimal,low,medium,high,xhigh,max" doc:"How much the model thinks. It gets the nearest level that it takes."`
	NoCache           bool              `yaml:"no_cache" doc:"Turns Anthropic's prompt caching off."`
	Price             *priceSpec        `yaml:"price" doc:"US dollars per million tokens, in place of the built-in price."`
	Headers           map[string]string `yaml:"headers" doc:"Sent with every request."`
	ExtraBody         map[string]any    `yaml:"extra_body" doc:"Added to the body of every request."`
	StallTimeout      time.Duration     `yaml:"stall_timeout" doc:"How long a reply may be silent."`
	Retries           *int              `yaml:"retries" is:"zero" doc:"Further tries after a rate limit or an outage. The default is 2."`
	Backoff           time.Duration     `yaml:"backoff" doc:"The wait before the first retry, which then doubles. The default is 500ms."`
	MaxWait           time.Duration     `yaml:"max_wait" doc:"The longest wait before a retry. The default is 1m."`
	RequestsPerMinute float64           `yaml:"requests_per_minute" doc:"Spaces requests evenly, over all agents and users of this process."`
	Fallback          []string          `yaml:"fallback" doc:"Models to try, in order, when this one fails."`
}

type priceSpec struct {
	Input      float64 `yaml:"input" is:"required,zero"`
	Output     float64 `yaml:"output" is:"required,zero"`
	Cached     float64 `yaml:"cached" doc:"Input read from the prompt cache. The default is the price of input."`
	CacheWrite float64 `yaml:"cache_write" doc:"Input written to the prompt cache. The default is the price of input."`
}

type toolsSpec struct {
	WebSearch  webSearchSpec `yaml:"web_search"`
	SearchDocs docsSpec      `yaml:"search_docs"`
	ReadPage   pageSpec      `yaml:"read_page"`
	Weather    weatherSpec   `yaml:"weather"`
	SQLQuery   *sqlSpec      `yaml:"sql_query"`
	RunPython  pythonSpec    `yaml:"run_python"`
	Wait       waitSpec      `yaml:"wait"`
}

type waitSpec struct {
	Signals map[string]string `yaml:"signals" doc:"The signals that an agent may wait for: each name, and what it means."`
	Max     time.Duration     `yaml:"max" doc:"The longest wait. The default is 720h, which is 30 days."`
}

type webSearchSpec struct {
	Backends []backendSpec `yaml:"backends" doc:"Asked in order until one has results. The default is those with a key in the environment, else DuckDuckGo."`
}

type backendSpec struct {
	Name      string        `yaml:"name" is:"required,short" enum:"tavily,searxng,serpapi,brave,bocha,duckduckgo,wikipedia"`
	APIKey    string        `yaml:"api_key" doc:"The default is the service's usual variable."`
	BaseURL   string        `yaml:"base_url" doc:"Replaces the service's address."`
	UserAgent string        `yaml:"user_agent"`
	Timeout   time.Duration `yaml:"timeout" doc:"Bounds one search. The default is 15s."`
}

type docsSpec struct {
	Folder      string `yaml:"folder" is:"path,short" doc:"A folder of PDF, Office, HTML, CSV and text files. The default is Weft's manual."`
	IndexDir    string `yaml:"index_dir" is:"path" doc:"A folder for the index alone. The default is under weft/index in your data folder."`
	Description string `yaml:"description" is:"prose" doc:"Tells the model what the documents are about."`
	MaxResults  int    `yaml:"max_results" doc:"The default is 5."`
	PerOwner    bool   `yaml:"per_owner" doc:"Each user searches only the subfolder of their name. Otherwise every user sees everything."`
}

type pageSpec struct {
	Allow         []string      `yaml:"allow" doc:"Private names, addresses and ranges that may be read, and that an image's address may have."`
	ComposedHosts []string      `yaml:"composed_hosts" doc:"Hosts where the model may open addresses that it made up. They can be sent the conversation."`
	TrustProxy    bool          `yaml:"trust_proxy" doc:"Hands public-looking names to the proxy without checking their addresses."`
	PartSize      int           `yaml:"part_size" is:"bytes" doc:"The most text in one result. The default is 12000 bytes."`
	UserAgent     string        `yaml:"user_agent"`
	Timeout       time.Duration `yaml:"timeout" doc:"The default is 30s."`
}

type weatherSpec struct {
	APIKey       string `yaml:"api_key" doc:"The key of a paid Open-Meteo plan."`
	ForecastURL  string `yaml:"forecast_url"`
	GeocodingURL string `yaml:"geocoding_url"`
	Language     string `yaml:"language" doc:"The language of place names in Latin letters, such as de."`
	Days         int    `yaml:"days" doc:"The length of the forecast, at most 16. The default is 7."`
}

type sqlSpec struct {
	DSN            string        `yaml:"dsn" is:"required,short" doc:"A postgres:// URL, or the path of a SQLite file."`
	Description    string        `yaml:"description" is:"prose" doc:"Tells the model what the data means."`
	MaxRows        int           `yaml:"max_rows" doc:"The default is 100."`
	MaxCell        int           `yaml:"max_cell" is:"bytes" doc:"The most shown of one value. The default is 1000 bytes."`
	Timeout        time.Duration `yaml:"timeout" doc:"The default is 10s."`
	OwnerColumn    string        `yaml:"owner_column" doc:"SQLite: a user sees only the rows in which this column is their name."`
	OwnerSetting   string        `yaml:"owner_setting" doc:"Postgres: the setting that holds the user's name for row-level security."`
	Shared         []string      `yaml:"shared" is:"all" doc:"Tables that every user may read in full, or true for the whole database."`
	AllowSuperuser bool          `yaml:"allow_superuser" doc:"Accepts a Postgres role that can reach beyond a read-only transaction."`
}

func (s *sqlSpec) scoped() bool { return s.OwnerColumn != "" || s.OwnerSetting != "" }

func (s *sqlSpec) allShared() bool { return len(s.Shared) == 1 && s.Shared[0] == "*" }

type pythonSpec struct {
	Python       string        `yaml:"python" doc:"The interpreter's name or path. The default is python3 on PATH."`
	Sandbox      string        `yaml:"sandbox" enum:"landlock,bubblewrap" doc:"The default is the first that works."`
	ReadOnly     []string      `yaml:"read_only" is:"path" doc:"Files and folders that every user's code may read."`
	Timeout      time.Duration `yaml:"timeout" doc:"The default is 30s."`
	MaxMemory    int64         `yaml:"max_memory" is:"bytes" doc:"The default is 1GiB."`
	MaxProcesses int           `yaml:"max_processes" doc:"The default is 16."`
	MaxDisk      int64         `yaml:"max_disk" is:"bytes" doc:"The default is 64MiB."`
	MaxOutput    int           `yaml:"max_output" is:"bytes" doc:"The default is 1MiB."`
}

type endpointSpec struct {
	Description string            `yaml:"description" is:"required,prose" doc:"Tells the model what the tool does."`
	URL         string            `yaml:"url" is:"required" doc:"May have {placeholders}, which take the arguments of those names."`
	Method      string            `yaml:"method" enum:"GET,POST,PUT,PATCH,DELETE" doc:"The default is GET."`
	Parameters  map[string]any    `yaml:"parameters" is:"prose" doc:"The JSON Schema of the arguments. The default is a string for each placeholder."`
	Headers     map[string]string `yaml:"headers" doc:"Sent with every request."`
	OwnerHeader string            `yaml:"owner_header" doc:"A header that carries the user's name."`
	Idempotent  bool              `yaml:"idempotent" doc:"A POST or PATCH is safe to repeat after a crash."`
	Timeout     time.Duration     `yaml:"timeout" doc:"The default is 30s."`
	MaxResponse int               `yaml:"max_response" is:"bytes" doc:"The default is 1MiB."`
}

type mcpSpec struct {
	Command      string            `yaml:"command" doc:"The program to start. No shell reads it."`
	Args         []string          `yaml:"args"`
	Dir          string            `yaml:"dir" is:"path" doc:"Where the program runs. The default is this file's folder."`
	Env          map[string]string `yaml:"env" doc:"Variables for the program, which inherits no keys."`
	URL          string            `yaml:"url" doc:"The address of a streamable HTTP server, in place of command."`
	Headers      map[string]string `yaml:"headers" doc:"Sent with every request to url."`
	OwnerHeader  string            `yaml:"owner_header" doc:"A header that carries the user's name with each call to url."`
	OwnerMeta    string            `yaml:"owner_meta" doc:"A key of each call's _meta that carries the user's name."`
	Prefix       string            `yaml:"prefix" doc:"Put before each tool's name."`
	Allow        []string          `yaml:"allow" doc:"The tools to offer. The default is all."`
	Timeout      time.Duration     `yaml:"timeout" doc:"Bounds one call. The default is 2m."`
	StartTimeout time.Duration     `yaml:"start_timeout" doc:"The default is 1m."`
}

// The kinds of agent.
const (
	kindLoop       = "loop"
	kindSupervisor = "supervisor"
	kindPlanner    = "planner"
	kindSwarm      = "swarm"
	kindRemote     = "remote"
)

// agentSpec has the keys of every kind. A for tag lists the kinds that take one.
type agentSpec struct {
	Kind              string         `yaml:"kind" enum:"loop,supervisor,planner,swarm,remote" doc:"The default is loop: a model with tools."`
	Description       string         `yaml:"description" is:"prose" doc:"What the agent is for. Whoever hands it work reads this."`
	Hidden            bool           `yaml:"hidden" doc:"It only works for other agents, and users cannot run it."`
	Roles             []string       `yaml:"roles" doc:"On a server with auth, only users with one of these roles may run it."`
	Model             string         `yaml:"model" for:"loop,supervisor,planner" doc:"In place of the default model."`
	Instructions      string         `yaml:"instructions" is:"prose" for:"loop,supervisor,planner" doc:"The system prompt. For a supervisor or planner it adds to the built-in one."`
	ExtraInstructions string         `yaml:"extra_instructions" is:"prose" for:"loop,supervisor,planner" doc:"Follows instructions, so a built-in agent keeps its own."`
	Date              bool           `yaml:"date" for:"loop" doc:"Tells the model today's date."`
	Tools             []string       `yaml:"tools" for:"loop" doc:"Built-in tools, those of the program, endpoints, MCP servers and other agents."`
	ExtraTools        []string       `yaml:"extra_tools" for:"loop" doc:"Adds to tools, so a built-in agent keeps its own."`
	Handoffs          []string       `yaml:"handoffs" for:"loop" doc:"The agents that it can pass the conversation to. Whoever answered last takes the next turn."`
	FileTools         string         `yaml:"file_tools" for:"loop" enum:"auto,always,never" doc:"When it can list, read, search, write and edit the thread's files. The default is auto: once there are any."`
	ResultTokens      int            `yaml:"result_tokens" for:"loop" doc:"How much of the context results may take before the oldest become files. The default is 16000."`
	Todos             bool           `yaml:"todos" for:"loop" doc:"Adds the tool write_todos, for a to-do list that the user sees."`
	Subagents         bool           `yaml:"subagents" for:"loop" doc:"Adds the tool task, which hands work to copies of the agent with a fresh context."`
	Skills            []string       `yaml:"skills" is:"path" for:"loop" doc:"Folders of skills. Each has a SKILL.md, or folders that do."`
	Memory            memorySpec     `yaml:"memory" for:"loop"`
	Middleware        []string       `yaml:"middleware" for:"loop" doc:"Middleware that the program has in Go, the first outermost."`
	Approvals         []approvalSpec `yaml:"approvals" for:"loop" doc:"When a person is asked about a tool."`
	MaxRepeats        int            `yaml:"max_repeats" for:"loop" doc:"How often the same calls may give the same results. The default is 3."`
	Workers           []string       `yaml:"workers" for:"supervisor,planner,swarm" doc:"The agents of the team. A swarm starts at the first, and one without handoffs can pass to all the others."`
	MaxHandoffs       int            `yaml:"max_handoffs" for:"supervisor" doc:"The most assignments in a turn, which then ends cleanly. The default is 3."`
	MaxSubtasks       int            `yaml:"max_subtasks" for:"planner" doc:"The default is 3."`
	ApprovePlan       bool           `yaml:"approve_plan" for:"planner" doc:"A person approves or edits the plan before it runs."`
	ContextTokens     int            `yaml:"context_tokens" for:"supervisor,planner" doc:"Bounds what a worker gets beside its task. The default is 12000."`
	Budget            budgetSpec     `yaml:"budget" for:"loop,supervisor,planner,swarm" doc:"Limits each turn, with all that is nested in it. The turn then ends cleanly."`
	RecursionLimit    int            `yaml:"recursion_limit" doc:"The most steps of a run that starts at this agent, which then fails. The default is 1000."`

	Protocol    string            `yaml:"protocol" for:"remote" enum:"a2a,langgraph" doc:"How the other server is spoken to."`
	URL         string            `yaml:"url" for:"remote" doc:"For a2a, the base below which the agent's card lies. For langgraph, the server."`
	Graph       string            `yaml:"graph" for:"remote" doc:"The graph or assistant on a LangGraph server. The default is this agent's name."`
	Headers     map[string]string `yaml:"headers" for:"remote" doc:"Sent with every request."`
	OwnerHeader string            `yaml:"owner_header" for:"remote" doc:"A header that carries the user's name."`
	Timeout     time.Duration     `yaml:"timeout" for:"remote" doc:"How long it may work before it answers or asks. The default is 1h."`

	// verdict ends each answer with whether its code ran.
	verdict bool
}

type memorySpec struct {
	Summary *summarySpec `yaml:"summary" doc:"Older turns reach the model as a rolling summary."`
	Facts   bool         `yaml:"facts" doc:"Adds the tools remember and recall, which keep facts per user across threads."`
}

type summarySpec struct {
	Enabled   *bool  `yaml:"enabled" is:"short" doc:"The default is true."`
	Threshold int    `yaml:"threshold" doc:"The size in tokens past which it summarizes. The default is 32000."`
	Keep      int    `yaml:"keep" doc:"The tokens that stay word for word. The default is a quarter of threshold."`
	Model     string `yaml:"model" doc:"Writes the summaries. The default is the agent's own."`
}

func (s *summarySpec) on() bool { return s != nil && (s.Enabled == nil || *s.Enabled) }

type approvalSpec struct {
	Tool    string        `yaml:"tool" is:"required" doc:"The tool's name, as the model sees it."`
	Confirm bool          `yaml:"confirm" doc:"Asks before the tool runs."`
	Review  bool          `yaml:"review" doc:"Asks before the model sees the result."`
	When    string        `yaml:"when" is:"prose" doc:"Asks only if this holds, such as args.amount > 100."`
	Expires time.Duration `yaml:"expires" doc:"How long a request stays open before it counts as rejected."`
	Role    string        `yaml:"role" doc:"The role that a person needs to decide, on the server."`
}

type budgetSpec struct {
	Calls  int64         `yaml:"calls" doc:"Model calls. Where no budget limits them, each loop stops at 25."`
	Tokens int64         `yaml:"tokens" doc:"Input plus output."`
	Cost   float64       `yaml:"cost" doc:"US dollars."`
	Time   time.Duration `yaml:"time" doc:"Waiting for a person does not count."`
}
