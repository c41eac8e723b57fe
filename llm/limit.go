package llm

// Limit is what ended a reply or a turn early. It is empty if nothing did.
type Limit string

// The limits of a [weft.Budget].
const (
	LimitCalls  Limit = "calls"
	LimitTokens Limit = "tokens"
	LimitCost   Limit = "cost"
	LimitTime   Limit = "time"
	// LimitBudget stands for a [weft.ErrBudget] that does not say which.
	LimitBudget Limit = "budget"
)

// The other limits that end an agent's turn.
const (
	// LimitOutput: the reply was cut off at the model's output limit.
	LimitOutput Limit = "output"
	// LimitRepeat: the same work was about to be done again, with no progress.
	LimitRepeat Limit = "repeat"
	// LimitHandoffs: a supervisor reached its cap on handoffs.
	LimitHandoffs Limit = "handoffs"
	// LimitFailed: some subtasks of a plan failed.
	LimitFailed Limit = "failed"
	// LimitStopped: the server's run was cancelled while the reply streamed.
	LimitStopped Limit = "stopped"
)
