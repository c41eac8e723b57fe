package cli_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/llm/llmtest"
)

func TestAPriceListIsNamedWithoutARebuild(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Say("Hello.")))
	m.env["WEFT_MODEL"] = "openai:our-model"
	m.write("prices.txt", "openai:our-model input=1 output=2\n")
	config := m.write("weft.yaml", "prices: prices.txt\n")
	m.weft("run", "--max-cost", "1", "hi").exits(1, "no price is known")
	m.weft("run", "--config", config, "--max-cost", "1", "hi").exits(0)
	if out := m.weft("doctor", "--offline", "--config", config).stdout; !strings.Contains(out, "prices.txt, then the built-in list") {
		t.Errorf("the list is not in:\n%s", out)
	}

	m.env["WEFT_PRICES"] = m.write("other.txt", "openai:our-model input=1\n")
	m.weft("run", "--config", config, "hi").exits(1, "other.txt, line 1: a price needs both input and output")
	m.weft("doctor", "--offline", "--model", "demo").exits(1).shows("other.txt, line 1")
}

func TestADeploymentAtAzureFromTheFile(t *testing.T) {
	m := newMachine(t, llmtest.Script(llmtest.Say("Hello.")))
	m.env["AZURE_OPENAI_ENDPOINT"], m.env["AZURE_OPENAI_AD_TOKEN"] = m.env["OPENAI_BASE_URL"], mockKey
	config := m.write("weft.yaml", `
models:
  work:
    model: azure:gpt-6-luna
    deployment: prod
    api: chat
    headers: {Authorization: "Bearer ${AZURE_OPENAI_AD_TOKEN}"}
`)
	m.weft("run", "--config", config, "--model", "work", "--max-cost", "1", "hi").exits(0).prints("Hello.\n")
	out := m.weft("doctor", "--offline").stdout
	for _, want := range []string{"AZURE_OPENAI_AD_TOKEN is set", "set ARK_API_KEY", "set AWS_BEARER_TOKEN_BEDROCK"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
}
