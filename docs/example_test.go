package docs_test

import (
	"fmt"
	"io/fs"
	"log"
	"strings"

	"github.com/weft/weft/docs"
)

func ExampleManual() {
	page, err := fs.ReadFile(docs.Manual(), "files.md")
	if err != nil {
		log.Fatal(err)
	}
	title, _, _ := strings.Cut(string(page), "\n")
	fmt.Println(strings.TrimSpace(title))
	// Output: # Files
}
