package openai_test

import (
	"strings"
	"testing"

	"github.com/moltenhub-app/moltenhub/sandbox/gateway/openai"
)

func TestInspect(t *testing.T) {
	t.Parallel()
	content := func(part string) string { return `{"input":[{"role":"user","content":[` + part + `]}]}` }
	for name, test := range map[string]struct{ body, network, err string }{
		"local tools":         {body: `{"tools":[{"type":"namespace","tools":[{"type":"custom"}]},{"type":"shell","environment":{"type":"local"}}]}`},
		"a schema's own keys": {body: `{"tools":[{"type":"function","parameters":{"url":"x","URL":"y","tools":[1]}}]}`},
		"a URL in text":       {body: content(`{"type":"input_text","text":"https://example.test"}`)},
		"inline image":        {body: content(`{"type":"input_image","image_url":"data:image/png;base64,AA"}`)},
		"unset options":       {body: `{"background":false,"previous_response_id":null,"tools":null}`},

		"web search":        {body: `{"tools":[{"type":"function"},{"type":"web_search"}]}`, network: "web_search"},
		"remote MCP":        {body: `{"tools":[{"type":"mcp","server_url":"https://example.test"}]}`, network: "mcp"},
		"hosted shell":      {body: `{"tools":[{"type":"shell","environment":{"type":"container_auto"}}]}`, network: "shell"},
		"unknown tool":      {body: `{"tools":[{"type":"novel"}]}`, network: "novel"},
		"additional tools":  {body: `{"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]}`, network: "web_search"},
		"in a namespace":    {body: `{"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}`, network: "web_search"},
		"other letter case": {body: `{"TOOLſ":[{"Type":"web_search"}]}`, network: "web_search"},
		"escaped key":       {body: `{"t\u006fols":[{"type":"web_search"}]}`, network: "web_search"},
		"image URL":         {body: content(`{"type":"input_image","image_url":"https://example.test/a"}`), network: "example.test/a"},
		"image object":      {body: content(`{"image_url":{"url":"https://example.test/a"}}`), network: "example.test/a"},
		"file in an output": {body: `{"input":[{"output":[{"file_url":"https://example.test/a"}]}]}`, network: "example.test/a"},

		"repeated key":     {body: `{"tools":[{"type":"web_search"}],"tools":[]}`, err: "repeated"},
		"repeated by case": {body: `{"tools":[{"TYPE":"web_search","type":"function"}]}`, err: "repeated"},
		"tool as a word":   {body: `{"tools":["web_search"]}`, err: "not a JSON object"},
		"background":       {body: `{"Background":"true"}`, err: "background"},
		"stored prompt":    {body: `{"prompt":{"id":"p"}}`, err: "stored"},
		"stored response":  {body: `{"previous_response_id":"r"}`, err: "stored"},
		"stored file":      {body: content(`{"file_id":"f"}`), err: "stored"},
		"vector store":     {body: `{"tools":[{"type":"file_search"}]}`, err: "stored"},
		"two documents":    {body: `{}{"tools":[]}`, err: "not a JSON object"},
		"empty":            {body: ``, err: "not a JSON object"},
		"deep":             {body: `{"input":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`, err: "nested"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := openai.Protocol{}.Inspect([]byte(test.body))
			if (err != nil) != (test.err != "") || (err != nil && !strings.Contains(err.Error(), test.err)) {
				t.Fatalf("error = %v, want %q", err, test.err)
			}
			if (got.Network != "") != (test.network != "") || !strings.Contains(got.Network, test.network) {
				t.Errorf("network = %q, want %q", got.Network, test.network)
			}
		})
	}
}

func TestAnInlineImageIsNotEstimatedAsText(t *testing.T) {
	t.Parallel()
	got, err := openai.Protocol{}.Inspect([]byte(`{"input":[{"image_url":"data:` + strings.Repeat("A", 1<<20) + `"}]}`))
	if err != nil || got.Tokens < 1000 || got.Tokens > 2000 {
		t.Errorf("got %d tokens, %v", got.Tokens, err)
	}
}
