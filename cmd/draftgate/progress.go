package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress announces some steps of work, or with -1 a wait, on standard error: as
// a moving bar on a terminal, and as one line in a log.
func progress(steps int, what string) *progressbar.ProgressBar {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprintln(os.Stderr, what+"...")
		return progressbar.DefaultSilent(int64(max(steps, 1)))
	}
	return progressbar.NewOptions(steps, progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
}

// waiting shows progress for as long as a call takes.
func waiting(what string, call func() error) error {
	bar := progress(-1, what)
	err := call()
	_ = bar.Finish() // the work does not depend on being shown
	return err
}
