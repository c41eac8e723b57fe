package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/tool"
)

func (c *Client) call(ctx context.Context, name string, args json.RawMessage) (tool.Result, error) {
	if len(args) == 0 {
		args = json.RawMessage("{}")
	}
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	params := &sdk.CallToolParams{Name: name, Arguments: args}
	res, again, err := c.send(callCtx, params)
	if again {
		res, _, err = c.send(callCtx, params)
	}
	if err != nil {
		if c.open.Err() != nil {
			err = errClosed
		}
		return tool.Result{}, cmp.Or(ctx.Err(), c.failure(err))
	}
	return c.result(res), nil
}

// send makes one attempt. again says that the call surely did not run, and that
// a new session may take it.
func (c *Client) send(ctx context.Context, params *sdk.CallToolParams) (res *sdk.CallToolResult, again bool, err error) {
	s, err := c.session(ctx)
	if err != nil {
		return nil, false, err
	}
	ctx, status := watchStatus(ctx)
	res, err = s.CallTool(ctx, params)
	switch {
	case err == nil:
		return res, false, nil
	case status.forgotten.Load():
		s.retire()
		return nil, true, err
	case s.alive.Err() != nil || errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE):
		s.retire()
		return nil, false, fmt.Errorf("the connection was lost, so the call may or may not have run; the next call connects again (%w)", err)
	}
	return nil, false, err
}

// result turns content into text. The Artifact is the structured content, if any.
func (c *Client) result(res *sdk.CallToolResult) tool.Result {
	var parts []string
	for _, content := range res.Content {
		if text := render(content); text != "" {
			parts = append(parts, text)
		}
	}
	out := tool.Result{IsError: res.IsError}
	if res.StructuredContent != nil {
		data, _ := jsonx.Marshal(res.StructuredContent) // It was decoded from JSON.
		masked := c.secrets.Mask(string(data), res.IsError)
		if json.Valid([]byte(masked)) {
			out.Artifact = json.RawMessage(masked)
		}
		parts = once(parts, res.StructuredContent, masked)
	}
	out.Content = cmp.Or(c.secrets.Mask(strings.Join(parts, "\n"), res.IsError), "[the tool returned nothing]")
	return out
}

func render(content sdk.Content) string {
	binary := func(mimeType string, data []byte) string {
		return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), cmp.Or(mimeType, "binary data"))
	}
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return binary(content.MIMEType, content.Data)
	case *sdk.AudioContent:
		return binary(content.MIMEType, content.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", content.Name, content.URI, content.Description))
	case *sdk.EmbeddedResource:
		if r := content.Resource; r != nil && len(r.Blob) > 0 {
			return r.URI + ": " + binary(r.MIMEType, r.Blob)
		} else if r != nil {
			return r.URI + ":\n" + r.Text
		}
	}
	return "[content of an unknown kind, not shown]"
}
