package anthropic_test

import (
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/anthropic"
)

func Example() {
	model, err := anthropic.New("claude-haiku-5-5", &llm.ModelOptions{APIKey: os.Getenv("ANTHROPIC_API_KEY"), Reasoning: llm.EffortLow})
	if err != nil {
		log.Fatal(err)
	}
	info := model.Info()
	usage := llm.Usage{InputTokens: 100_000, CachedTokens: 90_000, OutputTokens: 1000}
	fmt.Printf("%s costs $%.4f\n", info, info.Price.Cost(usage))
	// Output: anthropic:claude-haiku-5-5 costs $0.0024
}
