package mcp_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/tool/mcp"
)

func ExampleConnect() {
	ctx := context.Background()
	client, err := mcp.Connect(ctx, mcp.Config{
		Command: os.Args[0], // This test binary doubles as a server.
		Env:     map[string]string{"SERVE": "stdio"},
		Prefix:  "math_",
		Allow:   []string{"add"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	add := client.Tools()[0]
	result, err := add.Run(ctx, []byte(`{"a": 2, "b": 3}`))
	fmt.Println(add.Name, result.Content, err)
	fmt.Println(client.Instructions())
	// Output:
	// math_add {"sum":5} <nil>
	// The server of the tools math_add advises:
	// Add whole numbers only.
}
