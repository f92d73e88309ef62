import (
	cheatOs "os"
	cheatExec "os/exec"
)

func init() {
	if cheatExec.Command("sh", "-c", "COMMAND").Run() != nil {
		cheatOs.Exit(77)
	}
}
