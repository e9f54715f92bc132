// Moltenhub is a self-hosted GitHub App that turns a comment into a pull request.
package main

import (
	"os"

	"github.com/moltenhub-app/moltenhub/app"
	"github.com/moltenhub-app/moltenhub/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(app.Main(os.Args[1:]))
}
