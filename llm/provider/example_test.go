package provider_test

import (
	"fmt"
	"log"

	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/provider"
)

func Example() {
	// A program passes os.Getenv.
	getenv := func(name string) string { return map[string]string{"DEEPSEEK_API_KEY": "sk-example"}[name] }

	spec, reason := provider.DetectFromEnv(getenv, false)
	model, err := provider.FromEnv(spec, getenv, &llm.ModelOptions{Reasoning: "none"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Info(), "because", reason)

	_, err = provider.FromEnv("kimi-cn:kimi-k2.6", getenv, nil)
	fmt.Println(err)
	// Output:
	// deepseek:deepseek-flash because DEEPSEEK_API_KEY is set
	// provider: kimi-cn:kimi-k2.6 needs an API key; set MOONSHOT_API_KEY
}
