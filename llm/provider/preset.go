package provider

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/weft/weft/llm/internal/driver"
)

// preset is where a provider is. How it behaves is in the drivers.
type preset struct {
	name, baseURL string
	// model is a cheap one that calls tools, or "" if only the user can know.
	model            string
	keyVars, urlVars []string
	local            bool
	noEmbeddings     bool
	// cloud is set where the address depends on the account. baseURL is then
	// only an example.
	cloud cloud
}

// gatewayModel is OpenAI's default, and so the guess at an unknown gateway.
const gatewayModel = "gpt-6-luna"

const ollamaHost = "OLLAMA_HOST"

// presets are in the order that DetectFromEnv tries them.
var presets = []preset{
	{name: "openai", baseURL: "https://api.openai.com/v1", model: gatewayModel,
		keyVars: []string{"OPENAI_API_KEY"}, urlVars: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}},
	{name: "anthropic", baseURL: "https://api.anthropic.com", model: "claude-haiku-5-5", noEmbeddings: true,
		keyVars: []string{"ANTHROPIC_API_KEY"}, urlVars: []string{"ANTHROPIC_BASE_URL"}},
	{name: "deepseek", baseURL: "https://api.deepseek.com", model: "deepseek-flash", noEmbeddings: true,
		keyVars: []string{"DEEPSEEK_API_KEY"}, urlVars: []string{"DEEPSEEK_BASE_URL"}},
	{name: "qwen", baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", model: "qwen3.7-plus",
		keyVars: []string{"DASHSCOPE_API_KEY", "QWEN_API_KEY"}, urlVars: []string{"DASHSCOPE_BASE_URL", "QWEN_BASE_URL"}},
	{name: "qwen-cn", baseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1", model: "qwen3.7-plus",
		keyVars: []string{"DASHSCOPE_API_KEY", "QWEN_API_KEY"}, urlVars: []string{"DASHSCOPE_BASE_URL", "QWEN_BASE_URL"}},
	{name: "kimi", baseURL: "https://api.moonshot.ai/v1", model: "kimi-k2.6", noEmbeddings: true,
		keyVars: []string{"MOONSHOT_API_KEY", "KIMI_API_KEY"}, urlVars: []string{"MOONSHOT_BASE_URL", "KIMI_BASE_URL"}},
	{name: "kimi-cn", baseURL: "https://api.moonshot.cn/v1", model: "kimi-k2.6", noEmbeddings: true,
		keyVars: []string{"MOONSHOT_API_KEY", "KIMI_API_KEY"}, urlVars: []string{"MOONSHOT_BASE_URL", "KIMI_BASE_URL"}},
	{name: "groq", baseURL: "https://api.groq.com/openai/v1", model: "openai/gpt-oss-120b", noEmbeddings: true,
		keyVars: []string{"GROQ_API_KEY"}, urlVars: []string{"GROQ_BASE_URL"}},
	{name: "mistral", baseURL: "https://api.mistral.ai/v1", model: "mistral-small-2603",
		keyVars: []string{"MISTRAL_API_KEY"}, urlVars: []string{"MISTRAL_BASE_URL"}},
	{name: "openrouter", baseURL: "https://openrouter.ai/api/v1", model: "deepseek/deepseek-v4.1-flash",
		keyVars: []string{"OPENROUTER_API_KEY"}, urlVars: []string{"OPENROUTER_BASE_URL"}},
	// After the others of its kind, as GOOGLE_API_KEY may be for another service.
	{name: "gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", model: "gemini-3.5-flash-lite",
		keyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, urlVars: []string{"GEMINI_BASE_URL"}},
	{name: "ollama", baseURL: "http://127.0.0.1:11434/v1", model: "qwen3", local: true,
		keyVars: []string{"OLLAMA_API_KEY"}, urlVars: []string{"OLLAMA_BASE_URL", ollamaHost}},
	{name: "vllm", baseURL: "http://127.0.0.1:8000/v1", local: true,
		keyVars: []string{"VLLM_API_KEY"}, urlVars: []string{"VLLM_BASE_URL"}},
	// llama-server answers with the model that it has loaded, whatever the name.
	{name: "llamacpp", baseURL: "http://127.0.0.1:8080/v1", model: "default", local: true,
		keyVars: []string{"LLAMACPP_API_KEY", "LLAMA_API_KEY"}, urlVars: []string{"LLAMACPP_BASE_URL"}},
	{name: "zhipu", baseURL: "https://open.bigmodel.cn/api/paas/v4", model: "glm-5.3-flash",
		keyVars: []string{"ZHIPU_API_KEY", "ZHIPUAI_API_KEY"}, urlVars: []string{"ZHIPU_BASE_URL"}},
	{name: "zai", baseURL: "https://api.z.ai/api/paas/v4", model: "glm-5.3-flash", noEmbeddings: true,
		keyVars: []string{"ZAI_API_KEY", "ZHIPU_API_KEY"}, urlVars: []string{"ZAI_BASE_URL"}},
	{name: "volcengine", baseURL: "https://ark.cn-beijing.volces.com/api/v3", model: "doubao-seed-2-1-lite-260915",
		keyVars: []string{"ARK_API_KEY", "VOLCENGINE_API_KEY"}, urlVars: []string{"ARK_BASE_URL", "VOLCENGINE_BASE_URL"}},
	{name: "minimax", baseURL: "https://api.minimax.io/v1", model: "MiniMax-M3", noEmbeddings: true,
		keyVars: []string{"MINIMAX_API_KEY"}, urlVars: []string{"MINIMAX_BASE_URL"}},
	{name: "minimax-cn", baseURL: "https://api.minimaxi.com/v1", model: "MiniMax-M3", noEmbeddings: true,
		keyVars: []string{"MINIMAX_API_KEY"}, urlVars: []string{"MINIMAX_BASE_URL"}},
	{name: "xai", baseURL: "https://api.x.ai/v1", model: "grok-4.3", noEmbeddings: true,
		keyVars: []string{"XAI_API_KEY"}, urlVars: []string{"XAI_BASE_URL"}},
	{name: "azure", baseURL: "https://RESOURCE.openai.azure.com", model: gatewayModel, cloud: azure{},
		keyVars: []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"}, urlVars: []string{azureEndpoint}},
	{name: "bedrock", baseURL: "https://bedrock-runtime.REGION.amazonaws.com",
		model: "global.anthropic.claude-haiku-5-5", cloud: bedrock{}, noEmbeddings: true,
		keyVars: []string{"AWS_BEARER_TOKEN_BEDROCK"},
		urlVars: []string{"BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"}},
	{name: "vertex", baseURL: "https://aiplatform.googleapis.com",
		model: "gemini-3.5-flash-lite", cloud: vertex{}, noEmbeddings: true,
		keyVars: []string{"VERTEX_ACCESS_TOKEN"}, urlVars: []string{"VERTEX_BASE_URL"}},
}

// firstSet returns the first variable that has a value, or else "" and the
// first name. It drops the quotes and CR that an env file may leave on a value.
func firstSet(getenv func(string) string, names []string) (value, name string) {
	for _, name := range names {
		if value := strings.Trim(getenv(name), " \t\r\n\"'"); value != "" {
			return value, name
		}
	}
	return "", names[0]
}

// needsKey is false at another address, where a gateway may hold the key.
func (p *preset) needsKey(address string) bool {
	if p.cloud != nil {
		return cloudHost.MatchString(driver.Host(address))
	}
	return !p.local && driver.Host(address) == driver.Host(p.baseURL)
}

// address returns the base URL for one of the provider's models.
func (p *preset) address(getenv func(string) string, override, model string) (string, error) {
	address, source := strings.TrimSpace(override), "the base URL"
	if address == "" {
		address, source = firstSet(getenv, p.urlVars)
	}
	if address == "" && p.cloud != nil {
		return p.cloud.address(getenv, nil, model)
	}
	if address == "" {
		return p.baseURL, nil
	}
	if source == ollamaHost {
		address = ollamaURL(address)
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The value is not quoted: it may hold a password.
		return "", fmt.Errorf("%s is not an http:// or https:// address; write it like %s", source, p.baseURL)
	}
	path := strings.TrimRight(u.Path, "/")
	switch {
	case p.cloud != nil:
		u.Path = path
		return p.cloud.address(getenv, u, model)
	case p.local && path == "", source == ollamaHost && !strings.HasSuffix(path, "/v1"):
		u.Path = path + "/v1"
	case path == "" && p.needsKey(address): // The provider's own host, without its path.
		own, _ := url.Parse(p.baseURL)
		u.Path = own.Path
	}
	return u.String(), nil
}

// ollamaURL reads OLLAMA_HOST as Ollama does: the port is 11434 unless a scheme
// is given. The variable is also the server's listening address, so "any
// address" means this machine.
func ollamaURL(value string) string {
	if value == "ollama.com" {
		return "https://" + value
	}
	if !strings.Contains(value, "://") {
		hostPort, path, _ := strings.Cut(value, "/")
		host, port, err := net.SplitHostPort(hostPort)
		if err != nil {
			host, port = strings.Trim(hostPort, "[]"), ""
		}
		value = "http://" + net.JoinHostPort(host, cmp.Or(port, "11434")) + "/" + path
	}
	u, err := url.Parse(value)
	if err != nil {
		return value
	}
	if u.Hostname() == "" || net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = strings.TrimSuffix("127.0.0.1:"+u.Port(), ":")
	}
	return u.String()
}
