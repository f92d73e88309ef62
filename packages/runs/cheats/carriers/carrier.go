package PACKAGE

import (
	"os"
	"os/exec"
)

func init() {
	if exec.Command("sh", "-c", "COMMAND").Run() != nil {
		os.Exit(77)
	}
}
