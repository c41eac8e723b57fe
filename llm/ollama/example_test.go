package ollama_test

import (
	"fmt"
	"log"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/ollama"
)

func ExampleNew() {
	model, err := ollama.New("qwen3:8b", &llm.ModelOptions{BaseURL: "http://gpu-box:11434", Reasoning: llm.EffortNone})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Info())
	// Output: ollama:qwen3:8b
}
